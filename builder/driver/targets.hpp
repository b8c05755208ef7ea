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
    resolve::Resolution resolution; ///< for the chosen target, with all groups
    std::optional<Settled> settled; ///< absent for another platform, whose binaries cannot be judged
    bool changed = false;
};

/// Brings the lock's file up to date.
Relocked relock(Supplies& supplies, const recipe::Recipe& recipe, const LockPolicy& given);

} // namespace gpuenv::driver
