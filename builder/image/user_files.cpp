#include "image/user_files.hpp"

#include "prefix/record.hpp"

namespace gpuenv::image {
namespace {

Error bad_file(const recipe::Copy& copy, const std::string& problem, std::string hint) {
    return {Code::bad_recipe, fmt::format("{} ({})", problem, copy.where), std::move(hint)};
}

bool is_leftover(const fs::path& path, const std::vector<fs::path>& left_out) {
    return any_glob_matches({".git", ".gpuenv", ".gpuenv-*", "__pycache__"}, path.filename().string()) ||
           has(left_out, path) || path_exists(path / "oci-layout") || prefix::is_prefix(path) ||
           common::has_mark(path, ".gitignore");
}

void add_tree(const recipe::Copy& copy, const fs::path& source, const std::string& path,
              const std::vector<fs::path>& left_out, std::vector<Entry>& entries) {
    const auto status = fs::symlink_status(source);
    if (fs::is_symlink(status)) {
        entries.push_back(Entry::link(path, fs::read_symlink(source).string()));
    } else if (fs::is_regular_file(status)) {
        // Of the mode only this bit is kept, since the rest is somebody's umask.
        entries.push_back(
            Entry::hashed(path, source, (status.permissions() & fs::perms::owner_exec) != fs::perms::none));
    } else if (fs::is_directory(status)) {
        entries.push_back(Entry::folder(path));
        for (const auto& child : fs::directory_iterator(source)) {
            if (!is_leftover(child.path(), left_out)) {
                add_tree(copy, child.path(), join_path(path, child.path().filename().string()), left_out,
                         entries);
            }
        }
    } else {
        throw bad_file(copy, fmt::format("{} is a device, a pipe or a socket", source.string()),
                       "move it out of what `files` names");
    }
}

} // namespace

void check_user_files(const recipe::Recipe& recipe) {
    for (const auto& copy : recipe.image.files) {
        if (!fs::exists(recipe.file().parent_path() / copy.source)) {
            throw bad_file(copy, fmt::format("there is no {} to put in the image", copy.source.string()),
                           "paths under `files` start from the recipe's folder");
        }
    }
}

std::vector<Entry> user_files(const recipe::Recipe& recipe, const BaseFiles& base,
                              std::vector<fs::path> outputs) {
    append(outputs, {recipe.file(), recipe.lock_file()});
    for (auto& path : outputs) {
        path = fs::weakly_canonical(fs::absolute(path));
    }
    std::vector<Entry> entries;
    // As in a Dockerfile, the working folder and what was copied before are there too.
    const auto is_folder = [&](const std::string& path) {
        return base.is_folder(path) ||
               (normal_path(recipe.image.workdir) + "/").starts_with("/" + path + "/") ||
               std::ranges::any_of(entries, [&](const Entry& entry) {
                   return entry.path == path ? entry.kind == Entry::Kind::folder
                                             : entry.path.starts_with(path + "/");
               });
    };
    for (const auto& copy : recipe.image.files) {
        const auto source = fs::canonical(recipe.file().parent_path() / copy.source);
        auto path = normal_path(copy.destination).substr(1);
        if (!fs::is_directory(source) &&
            (copy.destination.ends_with('/') || copy.destination.ends_with("/.") || is_folder(path))) {
            path = join_path(path, copy.source.filename().string());
        }
        add_tree(copy, source, path, outputs, entries);
    }
    return entries;
}

} // namespace gpuenv::image
