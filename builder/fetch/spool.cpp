#include "fetch/spool.hpp"

#include "support/bytes.hpp"

#include <unistd.h>

#include <cstring>
#include <numeric>

namespace gpuenv::fetch {
namespace {

// A piece is long enough to hide a request's delay, and short enough that the last ones end together.
constexpr std::uint64_t shortest_piece = 2 << 20;
constexpr std::uint64_t longest_piece = 8 << 20;
constexpr std::uint64_t wanted_pieces = 64;
constexpr std::size_t field = sizeof(std::uint64_t);

fs::path map_of(const fs::path& path) {
    return path.string() + ".map";
}

bool is_writable(const fs::path& path) {
    return ::access(path.c_str(), W_OK) == 0;
}

} // namespace

Spool::Spool(fs::path path, bool may_resume) : path_(std::move(path)) {
    if (may_resume && is_writable(path_)) {
        bytes_ = File::open_for_update(path_);
        filled_ = {bytes_->size()};
        if (!path_exists(map_of(path_)) || read_map()) {
            return;
        }
    }
    remove(path_);
    make_folders(path_.parent_path());
    bytes_ = File::create(path_, 0644);
    size_ = 0;
    filled_ = {0};
}

void Spool::remove(const fs::path& path) {
    ::unlink(path.c_str());
    ::unlink(map_of(path).c_str());
}

void Spool::set_size(std::uint64_t size) {
    size_ = size;
    piece_size_ = std::clamp(size / wanted_pieces, shortest_piece, longest_piece);
    filled_.assign((size + piece_size_ - 1) / piece_size_, 0);
}

bool Spool::read_map() {
    const auto text = try_read_file(map_of(path_)).value_or("");
    std::vector<std::uint64_t> fields(text.size() / field);
    if (fields.size() < 2 || !is_writable(map_of(path_))) {
        return false;
    }
    std::memcpy(fields.data(), text.data(), fields.size() * field);
    if (fields[0] == 0 || fields[0] / longest_piece > fields.size()) {
        return false;
    }
    set_size(fields[0]);
    if (fields.size() != filled_.size() + 1) {
        return false;
    }
    const auto on_disk = bytes_->size();
    for (std::size_t piece = 0; piece < filled_.size(); ++piece) {
        const auto [start, end] = gap_of(piece);
        filled_[piece] = std::min(fields[piece + 1], std::clamp(on_disk, start, end) - start);
    }
    map_ = File::open_for_update(map_of(path_));
    return true;
}

std::uint64_t Spool::at_hand() const {
    return std::accumulate(filled_.begin(), filled_.end(), std::uint64_t{0});
}

std::uint64_t Spool::ready_at(std::uint64_t offset) const {
    const auto piece = piece_at(offset);
    return piece < filled_.size() ? std::max(gap_of(piece).first, offset) - offset : 0;
}

std::pair<std::uint64_t, std::uint64_t> Spool::gap_of(std::size_t piece) const {
    const auto start = piece * piece_size_;
    return {start + filled_[piece], size_ == 0 ? UINT64_MAX : std::min(start + piece_size_, size_)};
}

void Spool::divide(std::uint64_t size) {
    const auto in_order = filled_.front();
    set_size(size);
    auto text = bytes_of(size);
    for (std::size_t piece = 0; piece < filled_.size(); ++piece) {
        const auto [start, end] = gap_of(piece);
        filled_[piece] = std::clamp(in_order, start, end) - start;
        text += bytes_of(filled_[piece]);
    }
    replace_file(map_of(path_), text);
    map_ = File::open_for_update(map_of(path_));
}

void Spool::mark(std::uint64_t offset, std::uint64_t count) {
    for (const auto end = size_ == 0 ? offset + count : std::min(offset + count, size_); offset < end;) {
        const auto piece = piece_at(offset);
        const auto [from, to] = gap_of(piece);
        offset = std::min(end, to);
        filled_[piece] += std::max(offset, from) - from;
        if (map_) {
            map_->write_at((piece + 1) * field, bytes_of(filled_[piece]));
        }
    }
}

} // namespace gpuenv::fetch
