#pragma once

#include "common/error.hpp"
#include "support/files.hpp"
#include "support/progress.hpp"

namespace gpuenv::driver {

struct Verified {
    std::size_t entries = 0;
    std::vector<fs::path> damaged_prefixes;
    std::vector<Finding> findings;
};

/// Reads every stored file, and removes the archives and layers that have changed, so that they are made
/// again.
Verified verify_cache(const fs::path& cache, Progress& progress);

} // namespace gpuenv::driver
