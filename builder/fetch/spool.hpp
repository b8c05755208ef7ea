// What has arrived of one download, kept on disk for its reader and for a later run. The bytes lie in one
// file at their own offsets. While they come in order, that file's size says how many there are. Once they
// come in pieces, FILE.map has the whole size and then the bytes at hand of each piece, and is written after
// them.
#pragma once

#include "support/files.hpp"

#include <optional>
#include <vector>

namespace gpuenv::fetch {

/// Not safe to share between threads, but for `write` and `read`.
class Spool {
public:
    /// Takes up what an earlier run left there, if `may_resume`.
    Spool(fs::path path, bool may_resume);
    static void remove(const fs::path& path);

    /// The size of the whole; 0 until it is divided.
    std::uint64_t size() const { return size_; }
    std::uint64_t at_hand() const;
    /// How many bytes lie ready from `offset` on, within its piece.
    std::uint64_t ready_at(std::uint64_t offset) const;

    void divide(std::uint64_t size);
    std::size_t piece_count() const { return filled_.size(); }
    std::size_t piece_at(std::uint64_t offset) const { return size_ == 0 ? 0 : offset / piece_size_; }
    /// Where the bytes that a piece lacks begin and end.
    std::pair<std::uint64_t, std::uint64_t> gap_of(std::size_t piece) const;

    void write(std::uint64_t offset, std::string_view bytes) { bytes_->write_at(offset, bytes); }
    /// For bytes that have been written, and that follow those at hand in their piece.
    void mark(std::uint64_t offset, std::uint64_t count);
    std::string read(std::uint64_t offset, std::size_t count) const { return bytes_->read_at(offset, count); }

private:
    void set_size(std::uint64_t size);
    bool read_map();

    fs::path path_;
    std::optional<File> bytes_;
    std::optional<File> map_;
    std::uint64_t size_ = 0;
    std::uint64_t piece_size_ = 0;
    std::vector<std::uint64_t> filled_{0};
};

} // namespace gpuenv::fetch
