#include "store/cache.hpp"

#include "support/error.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::store {
namespace {

const Strings parts{"store/v1", "layers/v1",         "bytecode/v1",      "blobs/v1",     "built/v1",
                    "git/v1",   "http/v1/documents", "http/v1/metadata", "downloads/v1", "tmp"};

bool is_scaffolding(const fs::path& entry) {
    return has(Strings{"locks", "partial"}, entry.filename().string()) ||
           entry.parent_path().filename() == "tmp";
}

std::uint64_t disk_use(const fs::path& path) {
    struct stat status{};
    ::lstat(path.c_str(), &status);
    std::uint64_t bytes = status.st_blocks * 512;
    for (const auto& child : S_ISDIR(status.st_mode) ? children_of(path) : std::vector<fs::path>()) {
        bytes += disk_use(child);
    }
    return bytes;
}

} // namespace

std::optional<File> lock_cache(const fs::path& cache, Access access, const std::function<void()>& on_wait) {
    std::error_code ignored;
    fs::create_directories(cache, ignored);
    if (::access(cache.c_str(), R_OK) != 0) {
        return std::nullopt;
    }
    auto folder = File::open(cache);
    const int how = access == Access::shared ? LOCK_SH : LOCK_EX;
    if (::flock(folder.descriptor(), how | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        on_wait();
        ::flock(folder.descriptor(), how);
    }
    return folder;
}

void mark_used(const fs::path& entry) {
    ::utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
}

std::vector<fs::path> entries_of(const fs::path& cache, std::string_view part) {
    auto entries = children_of(cache / part);
    std::erase_if(entries, [](const fs::path& entry) {
        return is_scaffolding(entry) || entry.filename() == "by-address";
    });
    return entries;
}

std::vector<Usage> measure(const fs::path& cache) {
    std::vector<Usage> usages;
    for (const auto& part : parts) {
        const std::string name(cut(part, "/").first);
        if (usages.empty() || usages.back().part != name) {
            usages.push_back({name});
        }
        usages.back().entries += entries_of(cache, part).size();
        usages.back().bytes += disk_use(cache / part);
    }
    return usages;
}

Usage prune(const fs::path& cache, std::chrono::seconds unused_for) {
    const auto cutoff = fs::file_time_type::clock::now() - unused_for;
    Usage removed;
    for (const auto& part : parts) {
        for (const auto& entry : children_of(cache / part)) {
            if (std::error_code ignored;
                !is_scaffolding(entry) && fs::last_write_time(entry, ignored) > cutoff) {
                continue;
            }
            removed.entries += is_scaffolding(entry) ? 0 : 1;
            removed.bytes += disk_use(entry);
            // By way of a rename, so that an interruption leaves no entry half gone.
            const TempFolder bin(cache, "pruning-");
            rename_path(entry, bin.path() / "entry");
        }
    }
    for (const auto& note : children_of(cache / "prefixes")) {
        if (!path_exists(read_file(note))) {
            fs::remove(note);
        }
    }
    return removed;
}

void note_prefix(const fs::path& cache, const fs::path& prefix) {
    replace_file(cache / "prefixes" / Sha256::of(prefix.string()).hex(), prefix.string());
}

std::vector<fs::path> known_prefixes(const fs::path& cache) {
    std::vector<fs::path> prefixes;
    for (const auto& note : entries_of(cache, "prefixes")) {
        prefixes.emplace_back(read_file(note));
    }
    return prefixes;
}

} // namespace gpuenv::store
