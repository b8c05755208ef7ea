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
    bool resolves = false;   ///< even if the lock is fresh
};

struct Course {
    resolve::Problem problem;
    /// For an environment that only serves another's build. Its refusal offers no ways out.
    bool is_aside = true;
    recipe::RunPathMode run_path = recipe::RunPathMode::strict;
    recipe::Wishes wishes = {};            ///< of the spec as the user wrote it
    std::optional<lock::Lock> locked = {}; ///< a fresh lock, whose pins stand in for the solver's
    Dotted locked_glibc = {};              ///< what they must link for, which a base may have lowered
    bool is_frozen = false;                ///< they may not change
    bool has_locks_date = false;           ///< the spec's `as-of` is a lock's, and not the user's
    std::size_t old_repairs = 0;           ///< how many of the problem's repairs come from the earlier lock
    std::optional<lock::BasePin> base = {};
    std::vector<Finding> remarks = {};
    /// Pins that fit this one fit all the recipe's targets, so the solver starts from those.
    std::optional<recipe::Target> common_target = {};
    std::vector<lock::Pin> whole =
        {}; ///< the last round's pins, with those of the groups that are not chosen

    /// The pins for another round to stay at.
    std::vector<lock::Pin> with_other_groups(std::vector<lock::Pin> pins) const;
};

/// Refuses what the policy forbids.
Course plan_course(Supplies& supplies, const recipe::Recipe& recipe, const LockPolicy& policy);

/// The whole file, fresh or stale; nothing when there is none.
std::optional<lock::Lock> read_lock(const fs::path& file);
/// Its part for the recipe's target, or else for its first.
std::optional<lock::Lock> earlier_lock(const recipe::Recipe& recipe);
/// Returns whether the file changed.
bool save_lock(const fs::path& file, const lock::Lock& lock, Progress& progress);

} // namespace gpuenv::driver
