#pragma once

#include "driver/settle.hpp"

namespace gpuenv::driver {

struct BuildRequest {
    LockPolicy policy;
    fs::path prefix; ///< empty: .gpuenv/NAME beside the recipe
};

struct Built {
    Settled settled;
    fs::path prefix;
};

fs::path default_prefix(const recipe::Recipe& recipe);

/// The whole pipeline. When it throws, the prefix and the lock are as they were.
Built build(Workspace& workspace, const BuildRequest& request);

} // namespace gpuenv::driver
