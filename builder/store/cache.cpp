#include "store/cache.hpp"

#include "common/hold.hpp"
#include "common/inventory.hpp"
#include "store/sharing.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::store {
namespace {

const Strings parts{
    "store/v1",         "layers/v1",    "bytecode/v1", "blobs/v1", "built/v1",  "git/v1", "http/v1/documents",
    "http/v1/metadata", "downloads/v1", "runs/v1",     "steps/v1", "checks/v1", "tmp"};

constexpr std::string_view scratch_stem = "gpuenv-";

bool is_hex(std::string_view text, std::size_t length) {
    return text.size() == length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// The user may have named a folder that holds other things, so what is gpuenv's is known by its name.

/// An entry is named by a digest or a commit, and perhaps an ending.
bool is_entry(const fs::path& path) {
    const auto name = path.filename().string();
    const auto digest = name.substr(0, name.find_first_of("-."));
    return path.parent_path().filename() != "tmp" &&
           (is_hex(digest, 32) || is_hex(digest, 40) || is_hex(digest, 64));
}

/// What only a running build needs.
bool is_scaffolding(const fs::path& path) {
    const auto name = path.filename().string();
    return path.parent_path().filename() == "tmp"
               ? name.starts_with(scratch_stem) && is_hex(name.substr(scratch_stem.size()), 16)
               : name == "locks" || name == "partial";
}

bool is_own(const fs::path& path) {
    return is_entry(path) || is_scaffolding(path) ||
           (path.filename() == "by-address" && path.parent_path().filename() == "v1");
}

bool is_note(const fs::path& path) {
    return is_entry(path) && path.filename() == Sha256::of(try_read_file(path).value_or("")).hex();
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
    if (!path_exists(cache) && is_writable(cache)) {
        make_folders(cache);
        common::write_mark(cache, "CACHEDIR.TAG");
    }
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

TempFolder scratch_folder(const fs::path& cache) {
    return {cache / "tmp", scratch_stem};
}

bool is_writable(const fs::path& cache) {
    return std::ranges::all_of(parts, [&](const std::string& part) {
        auto folder = cache / part;
        while (!path_exists(folder)) {
            folder = folder.parent_path();
        }
        return ::access(folder.c_str(), W_OK) == 0;
    });
}

void mark_used(const fs::path& entry) {
    ::utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
}

std::vector<fs::path> entries_of(const fs::path& cache, std::string_view part) {
    auto entries = children_of(cache / part);
    std::erase_if(entries, std::not_fn(is_entry));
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
        for (const auto& child : children_of(cache / part)) {
            usages.back().bytes += is_own(child) ? disk_use(child) : 0;
        }
    }
    return usages;
}

Usage prune(const fs::path& cache, std::chrono::seconds unused_for) {
    const auto cutoff = fs::file_time_type::clock::now() - unused_for;
    Usage removed;
    for (const auto& part : parts) {
        for (const auto& entry : children_of(cache / part)) {
            if (std::error_code ignored;
                !is_own(entry) || (!is_scaffolding(entry) && fs::last_write_time(entry, ignored) > cutoff) ||
                common::is_held(entry / ".gpuenv/env", common::Hold::files)) {
                continue;
            }
            removed.entries += is_scaffolding(entry) ? 0 : 1;
            removed.bytes += disk_use(entry);
            // By way of a rename, so that an interruption leaves no entry half gone.
            const TempFolder bin(cache, "pruning-");
            rename_path(entry, bin.path() / "entry");
        }
    }
    prune_sharing(cache / "store" / "v1");
    for (const auto& note : children_of(cache / "prefixes")) {
        if (is_note(note) && !path_exists(read_file(note))) {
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
    for (const auto& note : children_of(cache / "prefixes")) {
        if (is_note(note)) {
            prefixes.emplace_back(read_file(note));
        }
    }
    return prefixes;
}

} // namespace gpuenv::store
