// A thin pack is a shell script and a gzipped tar of gpuenv, a lock, a recipe that names it, and the wheels
// that no index has. The script has that gpuenv build that recipe.
#pragma once

#include "image/layer_cache.hpp"
#include "lock/lock.hpp"
#include "recipe/recipe.hpp"

namespace gpuenv::image {

struct ThinPack {
    lock::Lock lock;
    std::map<std::string, fs::path> wheels; ///< by their packages' names
    recipe::Setup setup;
    fs::path programs; ///< the folder of gpuenv and its probe
};

/// Whether those programs have their libraries with them, as the wheel's and the tarball's do.
bool is_portable(const fs::path& programs);

Written write_thin_pack(ThinPack pack, Timestamp time, const fs::path& file);

} // namespace gpuenv::image
