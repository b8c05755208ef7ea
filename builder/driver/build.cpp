#include "driver/build.hpp"

#include "driver/converge.hpp"
#include "store/cache.hpp"

namespace gpuenv::driver {

Built build(Supplies& supplies, const recipe::Recipe& recipe, BuildRequest request, const Site* site) {
    request.policy.for_image = !request.outputs.image.empty();
    const auto& cache = supplies.settings().cache;
    const auto scratch = site == nullptr ? std::optional(store::scratch_folder(cache)) : std::nullopt;
    Trial trial(recipe.setup, request.checking, site, scratch ? scratch->path() : fs::path(),
                supplies.builds(), supplies.progress);
    Shipper shipper(supplies, recipe, request.outputs, request.checking.probe);

    auto course = plan_course(supplies, recipe, request.policy);
    auto settled = converge(supplies, std::move(course), &trial);
    auto shipped = shipper.ship(settled);
    append(settled.findings, shipped.findings);
    if (site != nullptr) {
        store::note_prefix(cache, trial.destination);
        trial.staging->swap_in();
    }
    if (!settled.from_lock) {
        save_lock(recipe.lock_file(), settled.environment->lock, supplies.progress);
    }
    return {std::move(settled), site != nullptr ? trial.destination : fs::path(),
            trial.certificate,  trial.stopped_because,
            std::move(shipped), trial.staging->keep()};
}

} // namespace gpuenv::driver
