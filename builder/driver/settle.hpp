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

/// The pins of a fresh lock, else those that metadata gives. No wheel is fetched.
resolve::Resolution preview(Workspace& workspace, const LockPolicy& policy = {});
/// For a platform whose binaries gpuenv cannot judge: the preview, with every digest.
resolve::Resolution settle_by_metadata(Workspace& workspace, const LockPolicy& policy);

/// Fetches and checks given pins. The verdict is the caller's to judge.
Settled link_pins(Workspace& workspace, resolve::Lock lock, recipe::Recipe recipe);
/// What settle() does without a lock, for an environment other than the recipe's own.
Settled resolve_and_link(Workspace& workspace, const resolve::Problem& problem);

/// Uses a fresh lock as it is. Otherwise resolves, fetches, inspects and resolves again with what
/// that taught, until the result links. The lock file is not touched.
Settled settle(Workspace& workspace, const LockPolicy& policy);

/// Returns whether the file changed.
bool save_lock(const Workspace& workspace, const Settled& settled);

bool save_lock(const Workspace& workspace, const resolve::Lock& lock);

} // namespace gpuenv::driver
