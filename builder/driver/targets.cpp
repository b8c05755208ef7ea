#include "driver/targets.hpp"

#include "driver/converge.hpp"

namespace gpuenv::driver {
namespace {

using lock::Lock;

/// A target keeps the releases in which it had to differ before, and else follows the chosen one.
void follow(const Lock& chosen, const Lock* chosen_before, const LockPolicy& policy, Course& course) {
    auto& problem = course.problem;
    for (const auto& pin : chosen.pins) {
        const auto own = std::ranges::find(problem.keep, pin.name(), &lock::Pin::name);
        const auto* before = chosen_before != nullptr
                                 ? chosen_before->find(pin.artifact.ecosystem(), pin.artifact.name)
                                 : nullptr;
        if (own == problem.keep.end()) {
            problem.keep.push_back(pin);
        } else if (before == nullptr || before->artifact.version == own->artifact.version ||
                   has(policy.upgrade, pin.artifact.name)) {
            *own = pin;
        }
    }
    problem.repairs = chosen.repairs;
    course.old_repairs = chosen.repairs.size();
    course.base = chosen.base;
}

} // namespace

std::optional<Lock> lock_all_targets(Supplies& supplies, const recipe::Recipe& recipe,
                                     const LockPolicy& policy, const Lock& chosen, bool is_from_lock) {
    // A one-off run is for one machine.
    if (recipe.targets.empty() || !recipe.home.empty()) {
        return is_from_lock ? std::nullopt : std::optional(chosen);
    }
    const auto earlier = read_lock(recipe.lock_file());
    std::vector<Lock> parts;
    for (const auto& target : recipe.targets) {
        auto other = recipe;
        other.select({.target = target.name, .purpose = recipe::Selection::Purpose::inspect});
        const auto* before = earlier ? earlier->part(target.name) : nullptr;
        if (target.name == chosen.target.name ||
            (is_from_lock && before != nullptr && before->is_for(other.spec))) {
            parts.push_back(target.name == chosen.target.name ? chosen : *before);
            parts.back().others.clear();
            continue;
        }
        parts.push_back(with_context("for the target " + target.name, [&] {
            auto course = plan_course(
                supplies, other,
                {policy.locked, policy.upgrade_all, {}, policy.for_image, policy.is_preview, true});
            supplies.progress.step("Locking for " + target.name);
            follow(chosen, earlier ? earlier->part(chosen.target.name) : nullptr, policy, course);
            return converge(supplies, std::move(course)).whole_lock();
        }));
    }
    auto file = parts.front();
    file.others.assign(parts.begin() + 1, parts.end());
    return (earlier && to_text(*earlier) == to_text(file) && !earlier->is_torn) || policy.locked
               ? std::nullopt
               : std::optional(file);
}

Relocked relock(Supplies& supplies, const recipe::Recipe& recipe, const LockPolicy& policy) {
    auto settled = converge(supplies, plan_course(supplies, recipe, policy));
    const auto file = lock_all_targets(supplies, recipe, policy, settled.whole_lock(), settled.from_lock);
    return {std::move(settled), file && save_lock(recipe.lock_file(), *file, supplies.progress)};
}

} // namespace gpuenv::driver
