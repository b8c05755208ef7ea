#pragma once

#include "driver/workspace.hpp"
#include "link/link.hpp"
#include "resolve/resolver.hpp"

namespace gpuenv::driver {

/// How often what inspection finds goes back to the solver before the build is refused.
constexpr int max_rounds = 8;

struct LockPolicy {
    bool locked = false; ///< the lock must exist and be fresh
    bool upgrade_all = false;
    Strings upgrade = {};
    /// Resolve again as of this date, which the lock then records and keeps until an upgrade.
    std::optional<Timestamp> repair_as_of = {};
    bool for_image = false; ///< the base's glibc bounds the target's, even with no `image` key
};

/// An environment that is known to link, with its lock.
struct Settled {
    std::unique_ptr<link::Environment> environment;
    link::Linked linked;
    std::vector<Finding> findings;
    bool from_lock = false;
};

/// The pins of a fresh lock, else those that metadata gives. No archive is fetched.
resolve::Resolution preview(Workspace& workspace);

/// Uses a fresh lock as it is. Otherwise resolves, fetches, inspects and resolves again with what
/// that taught, until the result links. The lock file is not touched.
Settled settle(Workspace& workspace, const LockPolicy& policy);

/// Returns whether the file changed.
bool save_lock(const Workspace& workspace, const Settled& settled);

} // namespace gpuenv::driver
