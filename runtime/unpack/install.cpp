#include "unpack/install.hpp"

#include "unpack/move.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

namespace gpuenv::unpack {
namespace {

const fs::path staging_name = ".gpuenv-unpacking";

bool holds_other_files(const fs::path& root) {
    return std::ranges::any_of(fs::directory_iterator(root), [](const fs::directory_entry& entry) {
        const auto name = entry.path().filename().string();
        return !name.starts_with(".gpuenv-unpack") && name != "lost+found";
    });
}

/// What the environment that is there now brought. The user's own files beside it stay.
Strings old_entries(const fs::path& root) {
    Strings names;
    for (const auto& line : probe::split(probe::read_file(root / ".gpuenv/files.tsv").value_or(""), "\n")) {
        const auto path = line.substr(line.rfind('\t') + 1);
        if (auto name = path.substr(0, path.find('/'));
            !name.empty() && name != "." && name != ".." && std::ranges::find(names, name) == names.end()) {
            names.push_back(std::move(name));
        }
    }
    return names;
}

void swap_in(const fs::path& staging, const fs::path& root) {
    // With this mark, the next run knows the remains of an interrupted swap as its own.
    write_file(staging / "swapping", "");
    fs::remove(root / ".gpuenv/pack");
    for (const auto& name : old_entries(root)) {
        fs::remove_all(root / name);
    }
    const std::vector<fs::path> entries(fs::directory_iterator(staging / "new"), {});
    for (const auto& entry : entries) {
        fs::remove_all(root / entry.filename());
        fs::rename(entry, root / entry.filename());
    }
}

} // namespace

bool install(const Pack& pack, const fs::path& root) {
    const Handle turn(root, O_RDONLY);
    ::flock(turn.descriptor(), LOCK_EX); // the tasks of one job often unpack to one folder
    const auto stamp = pack.id + " " + root.string() + "\n";
    if (probe::read_file(root / ".gpuenv/pack") == stamp) {
        return false;
    }

    const auto staging = root / staging_name;
    const bool torn = fs::exists(staging / "swapping");
    if (!torn && !fs::exists(root / ".gpuenv/prefix.json") && holds_other_files(root)) {
        throw Failure(Failure::input, root.string() + " is not empty, and holds no environment of gpuenv's",
                      "name a new folder, such as " + (root / "env").string());
    }
    fs::remove_all(staging / "new");
    fs::create_directories(staging / "new");
    try {
        extract(pack, staging / "new");
        move_to(root.string(), staging / "new");
    } catch (const std::exception&) {
        std::error_code ignored;
        fs::remove_all(torn ? staging / "new" : staging, ignored);
        throw;
    }
    fs::remove(staging / "new/.gpuenv/pack"); // the stamp is not written through a link
    swap_in(staging, root);
    fs::remove_all(staging);
    write_file(root / ".gpuenv/pack", stamp);
    return true;
}

} // namespace gpuenv::unpack
