#include "driver/build.hpp"

#include "driver/converge.hpp"
#include "driver/targets.hpp"
#include "store/cache.hpp"

namespace gpuenv::driver {
namespace {

/// After a pull the lock is new already, and it is the prefix that tells what moves.
std::optional<lock::Lock> pins_before(const recipe::Recipe& recipe, const Site* site) {
    if (const auto text = site != nullptr ? try_read_file(site->prefix() / ".gpuenv/lock") : std::nullopt) {
        try {
            return lock::parse_lock(*text, "");
        } catch (const Error&) {
            return std::nullopt; // the build replaces it
        }
    }
    const auto locked = earlier_lock(recipe);
    return locked ? std::optional(locked->with_groups(recipe.spec.chosen_groups)) : std::nullopt;
}

} // namespace

Built build(Supplies& supplies, const recipe::Recipe& recipe, BuildRequest request, const Site* site) {
    request.policy.for_image = !request.outputs.image.empty();
    const auto& cache = supplies.settings().cache;
    const auto scratch = site == nullptr ? std::optional(store::scratch_folder(cache)) : std::nullopt;
    Trial trial(recipe.setup, request.checking, site, scratch ? scratch->path() : fs::path(),
                supplies.builds(), supplies.progress);
    Shipper shipper(supplies, recipe, request.outputs, request.checking.probe);

    supplies.builds().edit_in_place(recipe.setup.editable, request.is_rebuild);
    const auto earlier = pins_before(recipe, site);
    if (site != nullptr) {
        trial.earlier_checks.emplace(cache,
                                     circumstances_of(recipe.setup, trial.destination, request.checking.probe,
                                                      request.checking.caller),
                                     request.is_rebuild ? std::nullopt : earlier, trial.destination);
        // Jobs wait while a prefix is added to, and shipping or the user's own commands can take long.
        trial.may_add_in_place = !request.outputs.any() && recipe.setup.check_commands.empty();
    }
    auto course = plan_course(supplies, recipe, request.policy);
    auto settled = converge(supplies, std::move(course), &trial);
    const auto file =
        lock_all_targets(supplies, recipe, request.policy, settled.whole_lock(), settled.from_lock);
    auto shipped = shipper.ship(settled);
    append(settled.findings, shipped.findings);
    if (site != nullptr) {
        store::note_prefix(cache, trial.destination);
        trial.staging->swap_in();
    }
    if (file) {
        save_lock(recipe.lock_file(), *file, supplies.progress);
    }
    auto upkeep = trial.staging->keep();
    for (auto& finding : upkeep) {
        if (finding.code == Code::packages_removed && recipe.given != "." && recipe.given != "recipe.yaml") {
            finding.hint += " --recipe " + shell_word(recipe.given.string());
        }
    }
    if (site != nullptr) {
        site->show_to_editors(recipe);
    }
    return {std::move(settled),
            site != nullptr ? trial.destination : fs::path(),
            trial.certificate,
            trial.stopped_because,
            std::move(shipped),
            std::move(upkeep),
            earlier};
}

} // namespace gpuenv::driver
