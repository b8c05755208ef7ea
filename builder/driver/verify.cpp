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
    for (const auto& line : split(try_read_file(prefix / prefix::inventory_file).value_or(""), '\n')) {
        const auto fields = split(line, '\t');
        struct stat status{};
        if (fields.size() != 5 || fields[0] != "f" || contains(fields[4], "/__pycache__/") ||
            ::lstat((prefix / fields[4]).c_str(), &status) != 0) {
            continue;
        }
        const auto modified = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
        if (damaged.contains({status.st_dev, status.st_ino}) || fields[1] != std::to_string(status.st_size) ||
            fields[2] != std::to_string(modified)) {
            changed.push_back(fields[4]);
        }
    }
    return changed;
}

Strings damage_in(const fs::path& entry) {
    if (entry.parent_path().parent_path().filename() == "store") {
        const auto contents = store::read_entry(entry);
        auto paths =
            contents ? damaged_members(*contents, store::Scrutiny::every_byte) : Strings{"its manifest"};
        return paths;
    }
    const auto digest = try_read_file(entry / "digests").value_or(entry.filename().string()).substr(0, 64);
    return image::is_sealed(entry / "blob") && digest_of(entry / "blob").hex() == digest ? Strings()
                                                                                         : Strings{"a layer"};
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
            verified.findings.push_back(
                {Severity::error, "damaged-cache",
                 fmt::format("the cache's copy of {} had changed", prose_list(damage[i], "and", 3)),
                 entries[i].string(),
                 failed ? "have the cache's owner run this command"
                        : "it was removed, and the next build fetches it again"});
        }
    }
    for (const auto& prefix : store::known_prefixes(cache)) {
        if (const auto changed = changed_files(prefix, inodes); !changed.empty()) {
            verified.damaged_prefixes.push_back(prefix);
            ::unlink((prefix / prefix::stamp_file).c_str());
            verified.findings.push_back(
                {Severity::error, "damaged-prefix",
                 fmt::format("{} has changed files\n{}", prefix.string(), prose_list(changed, "and", 3)),
                 prefix.string(), "build it again"});
        }
    }
    return verified;
}

} // namespace gpuenv::driver
