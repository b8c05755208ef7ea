#include "pybuild/tree.hpp"

#include "support/relative_path.hpp"

#include <fmt/format.h>

namespace gpuenv::pybuild {
namespace {

bool is_leftover(const fs::path& path) {
    return any_glob_matches({".git", ".gpuenv", ".gpuenv-*", "__pycache__", "*.egg-info", "*.gpuenv.lock"},
                            path.filename().string()) ||
           std::ranges::any_of(Strings{"pyvenv.cfg", "conda-meta", "oci-layout", ".gpuenv/prefix.json"},
                               [&](const std::string& mark) { return path_exists(path / mark); });
}

/// A recipe's lock and its pack change with every build, and often lie in the project's folder.
bool is_output(const fs::path& file) {
    const auto start = File::open(file).read_at(0, 32);
    return start.starts_with("# Written by gpuenv") || start.starts_with("#!/bin/sh\n# A gpuenv pack");
}

void add_members(const fs::path& root, const std::string& path, std::vector<sources::Member>& members) {
    const auto file = root / path;
    const auto status = fs::symlink_status(file);
    if (!path.empty() && is_leftover(file)) {
        return;
    }
    if (fs::is_symlink(status)) {
        members.push_back({.path = path, .link = fs::read_symlink(file).string()});
    } else if (fs::is_regular_file(status) && !is_output(file)) {
        members.push_back(
            {path, fs::file_size(file), (status.permissions() & fs::perms::owner_exec) != fs::perms::none});
    } else if (fs::is_directory(status)) {
        for (const auto& child : fs::directory_iterator(file)) {
            add_members(root, join_path(path, child.path().filename().string()), members);
        }
    }
}

Strings paths_in(const fs::path& folder, const Variables& caller) {
    const auto listed =
        run_to_end({{"git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"}, caller, folder});
    auto paths = split(listed.output, '\0');
    std::erase(paths, "");
    for (auto& path : paths) {
        path = normal_path(path);
    }
    return listed.status == 0 && !paths.empty() ? paths : Strings{""};
}

} // namespace

std::optional<std::string> Tree::read(std::string_view name) const {
    return try_read_file(root / project / name);
}

Tree archive_tree(const sources::Unpacked& unpacked, const Sha256& digest, const std::string& subdirectory) {
    const auto top =
        unpacked.members.empty() ? "" : std::string(cut(unpacked.members.front().path, "/").first);
    const bool in_one_folder = std::ranges::all_of(
        unpacked.members, [&](const sources::Member& member) { return member.path.starts_with(top + "/"); });
    return {unpacked.root, unpacked.members, digest.hex() + subdirectory,
            normal_path(join_path(in_one_folder ? top : "", subdirectory))};
}

Tree folder_tree(const fs::path& folder, const std::string& subdirectory, const Variables& caller) {
    Tree tree{fs::canonical(folder), {}, {}, subdirectory};
    for (const auto& path : paths_in(tree.root, caller)) {
        add_members(tree.root, path, tree.members);
    }
    std::ranges::sort(tree.members, {}, &sources::Member::path);
    tree.members.erase(std::ranges::unique(tree.members, {}, &sources::Member::path).begin(),
                       tree.members.end());
    Hasher hasher;
    for (const auto& member : tree.members) {
        hasher.update(
            fmt::format("{} {} {}\n", double_quote(member.path), member.executable,
                        member.link.empty() ? digest_of(tree.root / member.path).hex() : member.link));
    }
    tree.identity = hasher.finish().hex() + subdirectory;
    return tree;
}

void copy_tree(const Tree& tree, const fs::path& to) {
    for (const auto& member : tree.members) {
        const auto path = to / member.path;
        make_folders(path.parent_path());
        if (!member.link.empty()) {
            make_symlink(member.link, path);
            continue;
        }
        fs::copy_file(tree.root / member.path, path);
        auto copy = File::open(path);
        copy.set_mode(member.executable ? 0755 : 0644);
        copy.set_modified(build_time);
    }
    // Build systems ask git for the version.
    if (path_exists(tree.root / ".git")) {
        make_symlink((tree.root / ".git").string(), to / ".git");
    }
}

} // namespace gpuenv::pybuild
