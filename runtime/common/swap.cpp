#include "common/swap.hpp"

#include "common/ownership.hpp"

#include <algorithm>

namespace gpuenv::common {
namespace {

/// Whether `root` has anything but a folder at `path`, or on the way there.
bool is_blocked(const fs::path& root, const fs::path& path) {
    auto place = root;
    return std::ranges::any_of(
        path, [&](const fs::path& part) { return path_exists(place /= part) && !is_real_folder(place); });
}

/// Sorts what is at `path` in `from` by whether `to` has room for it.
void fit(const fs::path& from, const fs::path& to, const std::string& path, Strings& free, Strings& taken) {
    if (is_blocked(to, path) || (path_exists(to / path) && !is_real_folder(from / path))) {
        taken.push_back(path);
    } else if (!path_exists(to / path)) {
        free.push_back(path);
    } else {
        for (const auto& name : names_in(from / path)) {
            fit(from, to, path + "/" + name, free, taken);
        }
    }
}

/// The own folder goes last, since its inventory tells what else is to go, and its record that all has come.
template <class Names>
void move_entries(const Names& names, const fs::path& from, const fs::path& to) {
    for (const bool last : {false, true}) {
        for (const auto& name : names) {
            if ((name == own_folder) == last && path_exists(from / name)) {
                fs::rename(from / name, to / name);
            }
        }
    }
}

fs::path with_parent(fs::path path) {
    fs::create_directories(path.parent_path());
    return path;
}

fs::path next_folder(const fs::path& parent) {
    if (fs::create_directories(parent)) {
        write_mark(parent, ".gitignore");
    }
    for (unsigned number = 1;; ++number) {
        if (auto folder = parent / std::to_string(number); !path_exists(folder)) {
            return folder;
        }
    }
}

} // namespace

Strings clashes(const fs::path& root, const fs::path& incoming) {
    Strings free;
    Strings taken;
    for (const auto& path : Ownership(root, incoming).users_files()) {
        fit(root, incoming, path, free, taken);
    }
    return taken;
}

bool is_swapping(const fs::path& work) {
    return path_exists(work / "new") && (path_exists(work / "leaving") || path_exists(work / "old"));
}

void swap_entries(const fs::path& root, const fs::path& work) {
    const auto incoming = names_in(work / "new");
    if (!path_exists(work / "old")) {
        auto names = Ownership(root, work / "new").top_names();
        names.insert(incoming.begin(), incoming.end());
        fs::create_directory(work / "leaving");
        move_entries(names, root, work / "leaving");
        fs::rename(work / "leaving", work / "old");
    }
    move_entries(incoming, work / "new", root);
    fs::remove(work / "new");
}

Rescued rescue(const fs::path& outgoing, const fs::path& root, const fs::path& aside) {
    const Ownership ownership(outgoing, root);
    Rescued rescued{{}, {}, {}, ownership.added_packages()};
    const bool has_prefix = path_exists(root / record_file);
    for (const auto& path : ownership.users_files()) {
        has_prefix ? fit(outgoing, root, path, rescued.kept, rescued.saved) : rescued.saved.push_back(path);
    }
    const auto edited = ownership.edited_files();
    if (!rescued.saved.empty() || !edited.empty()) {
        rescued.saved_in = next_folder(aside);
    }
    for (const auto& path : rescued.kept) {
        fs::rename(outgoing / path, with_parent(root / path));
    }
    for (const auto& path : rescued.saved) {
        fs::rename(outgoing / path, with_parent(rescued.saved_in / path));
    }
    // Copies, because the store may share these files.
    for (const auto& path : edited) {
        fs::copy(outgoing / path, with_parent(rescued.saved_in / path), fs::copy_options::copy_symlinks);
        rescued.saved.push_back(path);
    }
    return rescued;
}

} // namespace gpuenv::common
