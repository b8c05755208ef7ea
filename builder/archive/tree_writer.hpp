#pragma once

#include "common/relative_path.hpp"
#include "support/files.hpp"

#include <functional>
#include <map>
#include <set>
#include <vector>

namespace gpuenv::archive {

struct Member {
    std::string path;
    std::uint64_t size = 0;
    bool executable = false;
    bool elf = false;
    std::string link = {}; ///< a symbolic link's target; empty for a file
    std::uint32_t crc = 0;
};

/// Writes an archive's members into a folder as read-only files. Symbolic links are only recorded,
/// and no member may lie below one. A path given twice keeps its last contents.
class TreeWriter {
public:
    /// `archive_size` bounds what it may unpack to. Where no index gives that, it is what has arrived so far.
    explicit TreeWriter(fs::path root, std::function<std::uint64_t()> archive_size = {})
        : root_(std::move(root)), archive_size_(std::move(archive_size)) {}

    /// For an entry that is left out: reading past it takes time too.
    void skip(std::uint64_t size);
    void add_file(const RelativePath& path, Stream& contents, bool executable,
                  std::optional<std::int64_t> modified = {});
    void add_symlink(const RelativePath& path, const std::string& target);
    void add_hard_link(const RelativePath& path, const RelativePath& original);
    void make_executable(const RelativePath& path);

    /// Sorted by path.
    std::vector<Member> members() const;

private:
    void refuse_nesting(const std::string& path) const;
    void count(std::size_t entries, std::uint64_t bytes);
    Member& add(const RelativePath& path);

    fs::path root_;
    std::function<std::uint64_t()> archive_size_;
    std::map<std::string, Member, std::less<>> members_;
    std::set<std::string, std::less<>> folders_;
    std::uint64_t total_bytes_ = 0;
    std::uint64_t written_ = 0;
    std::size_t entries_ = 0;
    std::size_t name_bytes_ = 0;
};

} // namespace gpuenv::archive
