#pragma once

#include "driver/build.hpp"
#include "prefix/staging.hpp"

namespace gpuenv::driver {

/// Has the staged prefix's probe check it at its final path, and adds the outcome to the prefix and to
/// `built`. Without a sandbox, that takes swapping it in. Throws NotCertified.
void certify_staged(const Workspace& workspace, const BuildRequest& request, prefix::Staging& staging,
                    Built& built);

} // namespace gpuenv::driver
