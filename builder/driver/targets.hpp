// A lock has a part for each of the recipe's targets, and a command works on one of them.
#pragma once

#include "driver/passes.hpp"

namespace gpuenv::driver {

/// What the lock's file is to hold, given the part for the recipe's chosen target; nothing if it is to stay
/// as it is. The other targets take the same releases wherever those fit.
std::optional<lock::Lock> lock_all_targets(Supplies& supplies, const recipe::Recipe& recipe,
                                           const LockPolicy& policy, const lock::Lock& chosen,
                                           bool is_from_lock);

struct Relocked {
    Settled settled; ///< for the chosen target
    bool changed = false;
};

/// Brings the lock's file up to date.
Relocked relock(Supplies& supplies, const recipe::Recipe& recipe, const LockPolicy& policy);

} // namespace gpuenv::driver
