// The passes from a problem to an environment that links. None of them goes back: driver/converge.hpp does.
#pragma once

#include "driver/course.hpp"
#include "link/link.hpp"
#include "resolve/resolver.hpp"

namespace gpuenv::driver {

/// An environment with its lock, and the verdict on its links.
struct Settled {
    std::unique_ptr<link::Environment> environment;
    link::Linked linked;
    std::vector<Finding> findings = {};
    bool from_lock = false;
    std::optional<lock::Lock> whole = {}; ///< where the environment has only some of its groups

    const lock::Lock& whole_lock() const { return whole ? *whole : environment->lock; }
};

/// The pins of a fresh lock, else those that metadata gives. No wheel is fetched.
resolve::Resolution choose_pins(Supplies& supplies, Course& course);
/// The same for a recipe's chosen groups.
resolve::Resolution preview(Supplies& supplies, const recipe::Recipe& recipe, LockPolicy policy = {});
/// Fetches given pins, and lays their files out.
std::unique_ptr<link::Environment> open_pins(Supplies& supplies, lock::Lock lock, const recipe::Spec& spec,
                                             bool is_new, const Unread& is_unread = {});

/// Fetches and checks given pins. The verdict is the caller's to judge.
Settled link_pins(Supplies& supplies, lock::Lock lock, const recipe::Spec& spec = {},
                  recipe::RunPathMode run_path = recipe::RunPathMode::strict, bool is_new = false);

/// The refusal as an error whose hint offers the nearest changes to the recipe that resolve. Each has been
/// tried, by loosening one line that takes part and solving again. Another release of a package whose
/// binaries were at fault is offered only once it has linked.
Error refuse(Supplies& supplies, const Course& course, resolve::Refusal refusal);

/// A note for each package that comes from an index that recipes/ names.
std::vector<Finding> other_indexes(const Supplies& supplies, const lock::Lock& lock);

} // namespace gpuenv::driver
