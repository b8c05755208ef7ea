#include "driver/verify.hpp"

#include "image/blob.hpp"
#include "prefix/inventory.hpp"
#include "store/cache.hpp"
#include "store/contents.hpp"
#include "support/workers.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::driver {
namespace {

using Inodes = std::set<std::pair<dev_t, ino_t>>;

/// Those of a prefix's files that are damaged ones of the store's, or that differ from its own inventory. A
/// build may have replaced the store's copy already.
Strings changed_files(const fs::path& prefix, const Inodes& damaged) {
    Strings changed;
    const auto inventory = common::read_inventory(prefix);
    for (const auto& [path, entry] : inventory.value_or(common::Inventory())) {
        struct stat status{};
        if (!entry.is_link && !contains(path, "/__pycache__/") &&
            ::lstat((prefix / path).c_str(), &status) == 0 &&
            (damaged.contains({status.st_dev, status.st_ino}) || !entry.has_size_of(status) ||
             !entry.has_time_of(status))) {
            changed.push_back(path);
        }
    }
    return changed;
}

Strings damage_in(const fs::path& entry) {
    if (entry.parent_path().parent_path().filename() == "store") {
        const auto contents = store::read_entry(entry);
        return contents ? damaged_members(*contents, store::Scrutiny::every_byte) : Strings{"its manifest"};
    }
    const auto digest = try_read_file(entry / "digests").value_or(entry.filename().string()).substr(0, 64);
    if (!path_exists(entry / "blob") || digest_of(entry / "blob").hex() != digest) {
        return {"a layer"};
    }
    // A copy of a cache has new times, which builds would take for changes.
    if (!image::is_sealed(entry / "blob") && ::access(entry.c_str(), W_OK) == 0) {
        image::seal(entry / "blob");
    }
    return {};
}

} // namespace

Verified verify_cache(const fs::path& cache, Progress& progress) {
    std::vector<fs::path> entries;
    for (const auto* part : {"store/v1", "layers/v1", "blobs/v1"}) {
        append(entries, store::entries_of(cache, part));
    }
    progress.step(fmt::format("Reading {} entries", entries.size()));
    std::vector<Strings> damage(entries.size());
    parallel_for(entries.size(), core_count(), [&](std::size_t i) { damage[i] = damage_in(entries[i]); });

    Verified verified{entries.size(), {}, {}};
    Inodes inodes;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        for (const auto& path : damage[i]) {
            if (struct stat status{}; ::lstat((entries[i] / "files" / path).c_str(), &status) == 0) {
                inodes.emplace(status.st_dev, status.st_ino);
            }
        }
        if (!damage[i].empty()) {
            std::error_code failed;
            fs::remove_all(entries[i], failed);
            verified.findings.push_back(Finding::error(
                Code::damaged_cache,
                fmt::format("the cache's copy of {} had changed", prose_list(damage[i], "and", 3)),
                failed ? "have the cache's owner run this command"
                       : "it was removed, and the next build fetches it again",
                entries[i].string()));
        }
    }
    for (const auto& prefix : store::known_prefixes(cache)) {
        if (const auto changed = changed_files(prefix, inodes); !changed.empty()) {
            verified.damaged_prefixes.push_back(prefix);
            ::unlink((prefix / prefix::stamp_file).c_str());
            verified.findings.push_back(Finding::error(
                Code::damaged_prefix,
                fmt::format("{} has changed files\n{}", prefix.string(), prose_list(changed, "and", 3)),
                "build it again", prefix.string()));
        }
    }
    return verified;
}

} // namespace gpuenv::driver
