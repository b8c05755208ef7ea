#include "driver/base.hpp"

#include "image/minimal.hpp"

namespace gpuenv::driver {
namespace {

image::Base open(Supplies& supplies, const recipe::Spec& spec, const std::optional<Sha256>& pinned) {
    const auto& settings = supplies.settings();
    return image::open_base(
        {spec.base, pinned, spec.folder, settings.cache, settings.caller, settings.platform},
        supplies.client(), supplies.progress);
}

} // namespace

lock::BasePin pin_base(Supplies& supplies, const recipe::Spec& spec) {
    const auto base = open(supplies, spec, std::nullopt);
    return {spec.base, base.digest, with_context("the base is " + spec.base, [&] {
                return image::BaseFiles(base.layers, supplies.settings().cache).glibc(spec.target.platform);
            })};
}

Ground open_ground(Supplies& supplies, const recipe::Spec& spec, const lock::Lock& lock,
                   const fs::path& scratch) {
    if (lock.base) {
        const auto base = open(supplies, spec, lock.base->digest);
        return {base, std::nullopt, image::BaseFiles(base.layers, supplies.settings().cache)};
    }
    const auto packages = with_context("while fetching the minimal base", [&] {
                              return link_pins(supplies, image::minimal_lock(spec.target.platform));
                          }).environment;
    const auto layer = image::minimal_layer(*packages, scratch);
    return {std::nullopt, layer, image::BaseFiles(layer), packages->lock.pins, licences_of(*packages)};
}

std::vector<exports::Licence> licences_of(const link::Environment& environment) {
    return mapped<exports::Licence>(environment.packages, [](const auto& package) {
        return exports::licence_of(package.pin.artifact, *package.contents);
    });
}

} // namespace gpuenv::driver
