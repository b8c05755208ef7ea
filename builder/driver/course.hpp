// How a recipe and its lock become the problem that the passes start from.
#pragma once

#include "driver/supplies.hpp"

namespace gpuenv::driver {

struct LockPolicy {
    bool locked = false; ///< the lock must exist and be fresh
    bool upgrade_all = false;
    Strings upgrade = {};
    bool for_image = false;  ///< the base's glibc bounds the target's, even with no `image` key
    bool is_preview = false; ///< nothing but metadata may be fetched
};

struct Course {
    resolve::Problem problem;
    /// For an environment that only serves another's build. Its refusal offers no ways out.
    bool is_aside = true;
    recipe::RunPathMode run_path = recipe::RunPathMode::strict;
    Sha256 digest = problem.spec.digest(); ///< of the spec as the user wrote it
    std::optional<lock::Lock> locked = {}; ///< a fresh lock, whose pins stand in for the solver's
    Dotted locked_glibc = {};              ///< what they must link for, which a base may have lowered
    bool is_frozen = false;                ///< they may not change
    bool has_locks_date = false;           ///< the spec's `as-of` is a lock's, and not the user's
    std::size_t old_repairs = 0;           ///< how many of the problem's repairs come from the earlier lock
    std::optional<lock::BasePin> base = {};
    std::vector<Finding> remarks = {};
};

/// Refuses what the policy forbids.
Course plan_course(Supplies& supplies, const recipe::Recipe& recipe, const LockPolicy& policy);

/// Fresh or stale; nothing when there is none.
std::optional<lock::Lock> read_lock(const fs::path& file);
/// Returns whether the file changed.
bool save_lock(const fs::path& file, const lock::Lock& lock, Progress& progress);

} // namespace gpuenv::driver
