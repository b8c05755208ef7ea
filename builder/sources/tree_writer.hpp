#pragma once

#include "support/files.hpp"
#include "support/relative_path.hpp"

#include <map>
#include <set>
#include <vector>

namespace gpuenv::sources {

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
    explicit TreeWriter(fs::path root) : root_(std::move(root)) {}

    void add_file(const RelativePath& path, Stream& contents, bool executable,
                  std::optional<std::int64_t> modified = {});
    void add_symlink(const RelativePath& path, const std::string& target);
    void add_hard_link(const RelativePath& path, const RelativePath& original);
    void make_executable(const RelativePath& path);

    /// Sorted by path.
    std::vector<Member> members() const;

private:
    void refuse_nesting(const std::string& path) const;
    Member& add(const RelativePath& path);

    fs::path root_;
    std::map<std::string, Member, std::less<>> members_;
    std::set<std::string, std::less<>> folders_;
    std::uint64_t total_bytes_ = 0;
};

} // namespace gpuenv::sources
