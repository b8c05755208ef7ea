#include "archive/tree_writer.hpp"

#include "support/crc.hpp"

#include <chrono>

namespace gpuenv::archive {
namespace {

constexpr std::uint64_t max_bytes = 50'000'000'000;
constexpr std::size_t max_members = 500'000;
constexpr std::size_t max_name_bytes = 50'000'000;
/// Real archives of this size shrink less than tenfold.
constexpr std::uint64_t bytes_at_any_ratio = 1'000'000'000;
constexpr std::uint64_t max_ratio = 100;

Error over_limit(const std::string& message) {
    return {Code::bad_archive, message, "no real package is so large; check where this one comes from"};
}

} // namespace

/// A member below a link would be written through it once both are in a prefix.
void TreeWriter::refuse_nesting(const std::string& path) const {
    const auto clash = [](std::string_view outer, std::string_view inner) {
        return archive_error(fmt::format("{} lies inside {}, which is a file or a link", inner, outer));
    };
    for (auto folder = dir_name(path); !folder.empty(); folder = dir_name(folder)) {
        if (members_.contains(folder)) {
            throw clash(folder, path);
        }
    }
    if (const auto next = members_.lower_bound(path + "/");
        next != members_.end() && next->first.starts_with(path + "/")) {
        throw clash(path, next->first);
    }
}

void TreeWriter::count(std::size_t entries, std::uint64_t bytes) {
    entries_ += entries;
    total_bytes_ += std::min(bytes, max_bytes + 1);
    if (entries_ > max_members || name_bytes_ > max_name_bytes) {
        throw over_limit(fmt::format("the archive passes the limit of {} files, or {} of names", max_members,
                                     format_bytes(max_name_bytes)));
    }
    if (total_bytes_ > max_bytes) {
        throw over_limit(
            fmt::format("the archive unpacks to more than the limit of {}", format_bytes(max_bytes)));
    }
}

void TreeWriter::skip(std::uint64_t size) {
    count(1, size);
}

Member& TreeWriter::add(const RelativePath& path) {
    name_bytes_ += path.str().size();
    count(1, 0);
    refuse_nesting(path.str());
    const auto [at, added] = members_.insert_or_assign(path.str(), Member{path.str()});
    if (!added) {
        std::error_code ignored;
        fs::remove(root_ / path.str(), ignored);
    }
    return at->second;
}

void TreeWriter::add_file(const RelativePath& path, Stream& contents, bool executable,
                          std::optional<std::int64_t> modified) {
    auto& member = add(path);
    member.executable = executable;
    if (const auto [folder, added] = folders_.emplace(dir_name(path.str())); added) {
        make_folders(root_ / *folder);
    }
    auto file = File::create(root_ / path.str(), executable ? 0555 : 0444);
    std::string magic;
    for (auto chunk = contents.next(); !chunk.empty(); chunk = contents.next()) {
        count(0, chunk.size());
        if (written_ += chunk.size();
            archive_size_ && written_ > std::max(bytes_at_any_ratio, max_ratio * archive_size_())) {
            throw over_limit(
                fmt::format("the archive unpacks to more than {}, and past the limit of {} times its size",
                            format_bytes(bytes_at_any_ratio), max_ratio));
        }
        magic += chunk.substr(0, 4 - magic.size());
        member.size += chunk.size();
        member.crc = crc_of(member.crc, chunk);
        file.write(chunk);
    }
    member.elf = magic == "\177ELF";
    if (modified) {
        file.set_modified(*modified);
    }
}

void TreeWriter::add_symlink(const RelativePath& path, const std::string& target) {
    if (target.empty() || contains(target, "\n")) {
        throw archive_error(fmt::format("the link {} has no usable target", path.str()));
    }
    name_bytes_ += target.size();
    add(path).link = target;
}

void TreeWriter::add_hard_link(const RelativePath& path, const RelativePath& original) {
    const auto found = members_.find(original.str());
    if (found == members_.end() || path == original) {
        throw archive_error(
            fmt::format("{} is a link to {}, which is not in the archive", path.str(), original.str()));
    }
    if (!found->second.link.empty()) {
        add_symlink(path, found->second.link);
        return;
    }
    // A copy, because the store edits files in place and each name gets an edit of its own.
    FileStream contents(root_ / original.str());
    const auto modified = std::chrono::file_clock::to_sys(fs::last_write_time(root_ / original.str()));
    add_file(path, contents, found->second.executable,
             std::chrono::floor<std::chrono::seconds>(modified).time_since_epoch().count());
}

void TreeWriter::make_executable(const RelativePath& path) {
    members_.at(path.str()).executable = true;
    File::open(root_ / path.str()).set_mode(0555);
}

std::vector<Member> TreeWriter::members() const {
    std::vector<Member> result;
    result.reserve(members_.size());
    for (const auto& [path, member] : members_) {
        result.push_back(member);
    }
    return result;
}

} // namespace gpuenv::archive
