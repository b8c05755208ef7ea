// The base that needs no registry. Its packages are pinned in runtime/base.lock and its twin for ARM, which
// are compiled in, so that it is part of the release and any lock can be made an image.
#pragma once

#include "image/entry.hpp"
#include "link/environment.hpp"

namespace gpuenv::image {

inline const Dotted minimal_glibc{2, 34};

lock::Lock minimal_lock(platform::Platform platform);

/// The root file system, from the packages of minimal_lock(). `scratch` must outlive the result.
Layer minimal_layer(const link::Environment& packages, const fs::path& scratch);

/// The account and home folder of the recipe's `user`, which no package could have made.
std::vector<Entry> minimal_account(const std::string& user);

} // namespace gpuenv::image
