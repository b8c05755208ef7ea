#pragma once

#include "common/process.hpp"
#include "sources/source.hpp"

namespace gpuenv::pybuild {

/// Enough to tell, mostly without reading it, whether a file has changed.
struct FileState {
    std::string status; ///< its size, mode and times; empty when it is absent
    std::string digest; ///< of its contents and its executable bit, or a link's target
};

std::string status_of(const fs::path& file);
FileState state_of(const fs::path& file);

/// The files of a source package.
struct Tree {
    fs::path root;
    std::vector<archive::Member> members;
    std::string identity;     ///< equal for equal contents
    std::string project = {}; ///< the folder below `root` that has pyproject.toml or setup.py
    std::map<std::string, FileState> states = {}; ///< of a folder's members, as `identity` has them

    /// Nothing when the project has no such file.
    std::optional<std::string> read(std::string_view name) const;
};

/// An archive's files lie in one folder at its top, as a rule.
Tree archive_tree(const sources::Unpacked& unpacked, const Sha256& digest, const std::string& subdirectory);
/// The paths of a folder's files and links, sorted, without what git ignores and what builds and environments
/// leave there.
Strings list_folder(const fs::path& folder, const Variables& caller);
/// The files of list_folder(). One that a running job removes meanwhile is left out.
Tree folder_tree(const fs::path& folder, const std::string& subdirectory, const Variables& caller);

/// A writable copy, in which every file has the same time.
void copy_tree(const Tree& tree, const fs::path& to);

/// The earliest time that a zip file can hold, in any time zone.
constexpr std::int64_t build_time = 315'619'200;

} // namespace gpuenv::pybuild
