#include "pybuild/tree.hpp"

#include "common/inventory.hpp"
#include "support/local_git.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

namespace gpuenv::pybuild {
namespace {

const Strings leftover_names{".git", ".gpuenv", ".gpuenv-*", "__pycache__", "*.egg-info", "*gpuenv.lock"};

bool is_environment(const fs::path& folder) {
    return common::has_mark(folder, ".gitignore") ||
           std::ranges::any_of(
               Strings{"pyvenv.cfg", "conda-meta", "oci-layout", std::string(common::record_file)},
               [&](const std::string& mark) { return path_exists(folder / mark); });
}

/// A recipe's lock and its pack change with every build, and often lie in the project's folder.
bool is_output(const fs::path& file) {
    const auto start = File::open(file).read_at(0, 32);
    return start.starts_with("# Written by gpuenv") || start.starts_with("#!/bin/sh\n# A gpuenv pack");
}

void walk(const fs::path& root, const std::string& folder, Strings& paths) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(root / folder, ignored)) {
        const auto name = entry.path().filename().string();
        if (any_glob_matches(leftover_names, name)) {
            continue;
        }
        if (entry.is_symlink(ignored) || !entry.is_directory(ignored)) {
            paths.push_back(join_path(folder, name));
        } else if (!is_environment(entry.path())) {
            walk(root, join_path(folder, name), paths);
        }
    }
}

/// Nothing outside a repository. A submodule is one of the paths.
Strings known_to_git(const fs::path& folder, const Variables& caller) {
    Strings command{"ls-files", "-z", "--cached", "--others", "--exclude-standard"};
    for (const auto& name : leftover_names) {
        command.push_back("--exclude=" + name);
    }
    auto paths = split(ask_git(folder, command, caller), '\0');
    std::erase(paths, "");
    return paths;
}

} // namespace

std::string status_of(const fs::path& file) {
    struct stat status{};
    return ::lstat(file.c_str(), &status) != 0
               ? ""
               : fmt::format("{} {} {}.{} {}.{}", status.st_size, status.st_mode, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

FileState state_of(const fs::path& file) {
    FileState state{status_of(file), {}}; // first, so that an edit while it is read does not go unseen
    if (const auto status = fs::symlink_status(file); fs::is_symlink(status)) {
        state.digest = "false " + fs::read_symlink(file).string();
    } else if (fs::is_regular_file(status)) {
        state.digest = fmt::format("{} {}", (status.permissions() & fs::perms::owner_exec) != fs::perms::none,
                                   digest_of(file).hex());
    }
    return state;
}

Strings list_folder(const fs::path& folder, const Variables& caller) {
    std::map<std::string, bool, std::less<>> left_out{{"", false}};
    const std::function<bool(std::string_view)> is_left_out = [&](std::string_view path) {
        if (!left_out.contains(path)) {
            left_out.emplace(path, is_left_out(dir_name(path)) ||
                                       any_glob_matches(leftover_names, base_name(path)) ||
                                       is_environment(folder / path));
        }
        return left_out.find(path)->second;
    };
    const auto known = known_to_git(folder, caller);
    Strings paths;
    if (known.empty()) {
        walk(folder, "", paths);
    }
    for (const auto& listed : known) {
        const auto path = normal_path(listed);
        if (is_left_out(dir_name(path)) || any_glob_matches(leftover_names, base_name(path))) {
            continue;
        }
        if (!is_real_folder(folder / path)) {
            paths.push_back(path);
        } else if (!is_left_out(path)) {
            walk(folder, path, paths);
        }
    }
    std::ranges::sort(paths);
    paths.erase(std::ranges::unique(paths).begin(), paths.end());
    return paths;
}

std::optional<std::string> Tree::read(std::string_view name) const {
    return try_read_file(root / project / name);
}

Tree archive_tree(const sources::Unpacked& unpacked, const Sha256& digest, const std::string& subdirectory) {
    const auto top =
        unpacked.members.empty() ? "" : std::string(cut(unpacked.members.front().path, "/").first);
    const bool in_one_folder = std::ranges::all_of(
        unpacked.members, [&](const archive::Member& member) { return member.path.starts_with(top + "/"); });
    return {unpacked.root, unpacked.members, digest.hex() + subdirectory,
            normal_path(join_path(in_one_folder ? top : "", subdirectory))};
}

Tree folder_tree(const fs::path& folder, const std::string& subdirectory, const Variables& caller) {
    Tree tree{fs::canonical(folder), {}, {}, subdirectory};
    Hasher hasher;
    for (const auto& path : list_folder(tree.root, caller)) {
        const auto file = tree.root / path;
        try {
            const auto state = tree.states[path] = state_of(file);
            if (fs::is_symlink(file)) {
                tree.members.push_back({.path = path, .link = fs::read_symlink(file).string()});
            } else if (fs::is_regular_file(file) && !is_output(file)) {
                tree.members.push_back(
                    {path, fs::file_size(file),
                     (fs::status(file).permissions() & fs::perms::owner_exec) != fs::perms::none});
            } else {
                continue;
            }
            hasher.update(fmt::format("{} {}\n", double_quote(path), state.digest));
        } catch (const std::exception&) {
            if (path_exists(file)) {
                throw;
            }
        }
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
        if (std::error_code failed; !fs::copy_file(tree.root / member.path, path, failed)) {
            if (!tree.states.empty() && !path_exists(tree.root / member.path)) {
                continue;
            }
            throw fs::filesystem_error("cannot copy", tree.root / member.path, path, failed);
        }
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
