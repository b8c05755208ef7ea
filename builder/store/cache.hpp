#pragma once

#include "support/files.hpp"

#include <chrono>

namespace gpuenv::store {

// The cache as a whole. Each of its parts holds entries that can be made again, so any may be removed,
// but not under a running command: those share a lock, which pruning takes for itself.

enum class Access { shared, exclusive };
/// Held until the file is closed. Nothing where the cache cannot be locked.
std::optional<File> lock_cache(const fs::path& cache, Access access, const std::function<void()>& on_wait);

/// For what one command needs while it runs.
TempFolder scratch_folder(const fs::path& cache);

/// Keeps an entry from being pruned for its age.
void mark_used(const fs::path& entry);

struct Usage {
    std::string part;
    std::size_t entries = 0;
    std::uint64_t bytes = 0;
};

std::vector<Usage> measure(const fs::path& cache);
/// Removes what was not used for so long, and what interrupted builds left. Returns what went.
Usage prune(const fs::path& cache, std::chrono::seconds unused_for);

/// The prefixes that were built from this cache, for telling whom damage reaches.
void note_prefix(const fs::path& cache, const fs::path& prefix);
std::vector<fs::path> known_prefixes(const fs::path& cache);

/// Whether this user can add to every part that the cache has.
bool is_writable(const fs::path& cache);

/// The entries of a part such as "store/v1", without whatever else someone has put there.
std::vector<fs::path> entries_of(const fs::path& cache, std::string_view part);

} // namespace gpuenv::store
