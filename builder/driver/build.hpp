#pragma once

#include "driver/ship.hpp"
#include "driver/trial.hpp"

namespace gpuenv::driver {

struct BuildRequest {
    LockPolicy policy;
    Checking checking;
    Outputs outputs = {};
    bool is_rebuild = false;
};

struct Built {
    Settled settled;                                      ///< its findings include the certificate's
    fs::path prefix;                                      ///< empty when none was kept
    std::optional<certify::Certificate> certificate = {}; ///< absent at level `linked`
    std::string stopped_because = {};                     ///< empty at level `gpu`
    Shipped shipped = {};
    std::vector<Finding> upkeep = {}; ///< about the prefix that it replaced
    std::optional<lock::Lock> earlier = {};
};

/// Refuses what cannot be made for the settings' platform on this machine.
void refuse_for_platform(const Settings& settings, const recipe::Recipe& recipe, const BuildRequest& request,
                         bool has_prefix);

/// The whole pipeline. Without a site, only the outputs are kept. When it throws, the prefix and the lock are
/// as they were.
Built build(Supplies& supplies, const recipe::Recipe& recipe, BuildRequest request, const Site* site);

} // namespace gpuenv::driver
