#include "common/hold.hpp"
#include "common/inventory.hpp"
#include "unpack/pack.hpp"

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

/// Finishes a swap, one that was killed included, and removes the rest of the work.
common::Rescued finish(const fs::path& staging, const fs::path& root) {
    if (common::is_swapping(staging)) {
        common::swap_entries(root, staging);
    }
    common::Rescued rescued;
    if (fs::exists(staging / "old")) {
        rescued = common::rescue(staging / "old", root, root / "saved-by-gpuenv");
        fs::rename(staging / "old", staging / "rescued");
    }
    fs::remove_all(staging);
    return rescued;
}

void refuse_to_replace(const fs::path& root, const fs::path& incoming) {
    if (common::is_held(root, common::Hold::files)) {
        throw Error(Code::bad_prefix, "a job is running in " + root.string(),
                    "wait for it to end, or name another folder");
    }
    if (const auto taken = common::clashes(root, incoming); !taken.empty()) {
        throw Error(Code::bad_prefix,
                    "the pack would replace files that gpuenv did not make: " + join(taken, ", "),
                    "move them out of " + root.string() + ", or name another folder");
    }
}

} // namespace

std::optional<common::Rescued> install(const Pack& pack, const fs::path& root) {
    const auto turn = File::open(root);
    ::flock(turn.descriptor(), LOCK_EX); // the tasks of one job often unpack to one folder
    const auto stamp = pack.id + " " + root.string() + "\n";
    if (try_read_file(root / ".gpuenv/pack") == stamp) {
        return std::nullopt;
    }

    const auto staging = root / staging_name;
    finish(staging, root);
    if (!fs::exists(root / common::record_file) && holds_other_files(root)) {
        throw Error(Code::bad_prefix, root.string() + " is not empty, and holds no environment of gpuenv's",
                    "name a new folder, such as " + (root / "env").string());
    }
    fs::create_directories(staging / "new");
    try {
        extract(pack, staging / "new");
        move_to(root.string(), staging / "new");
        refuse_to_replace(root, staging / "new");
    } catch (const std::exception&) {
        std::error_code ignored;
        fs::remove_all(staging, ignored);
        throw;
    }
    fs::remove(staging / "new/.gpuenv/pack"); // only a finished unpacking has one
    common::swap_entries(root, staging);
    auto rescued = finish(staging, root);
    replace_file(root / ".gpuenv/pack", stamp);
    return rescued;
}

} // namespace gpuenv::unpack
