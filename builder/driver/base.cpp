#include "driver/base.hpp"

#include "image/minimal.hpp"

namespace gpuenv::driver {
namespace {

image::Base open(Workspace& workspace, const std::optional<Sha256>& pinned) {
    const auto& recipe = workspace.recipe();
    const auto& settings = workspace.settings();
    return image::open_base(
        {recipe.image.base, pinned, recipe.file.parent_path(), settings.cache, settings.caller},
        workspace.client(), workspace.progress);
}

} // namespace

std::optional<resolve::BasePin> pin_base(Workspace& workspace, const std::optional<resolve::Lock>& earlier,
                                         const LockPolicy& policy) {
    const auto& reference = workspace.recipe().image.base;
    if (reference.empty()) {
        return std::nullopt;
    }
    if (earlier && earlier->base && earlier->base->reference == reference && !policy.upgrade_all &&
        !has(policy.upgrade, base_pin_name)) {
        return earlier->base;
    }
    const auto base = open(workspace, std::nullopt);
    return resolve::BasePin{reference, base.digest, with_context("the base is " + reference, [&] {
                                return image::BaseFiles(base.layers, workspace.settings().cache).glibc();
                            })};
}

Ground open_ground(Workspace& workspace, const resolve::Lock& lock, const fs::path& scratch) {
    if (lock.base) {
        const auto base = open(workspace, lock.base->digest);
        return {base, std::nullopt, image::BaseFiles(base.layers, workspace.settings().cache)};
    }
    auto pins = image::minimal_lock();
    const auto contents =
        with_context("while fetching the minimal base", [&] { return workspace.fetch(pins); });
    link::Environment packages(workspace.catalog(), pins, contents);
    link::link(packages, {});
    const auto layer = image::minimal_layer(packages, scratch);
    return {std::nullopt, layer, image::BaseFiles(layer), pins.pins, licences_of(packages)};
}

std::vector<exports::Licence> licences_of(const link::Environment& environment) {
    std::vector<exports::Licence> licences;
    licences.reserve(environment.packages.size());
    for (const auto& package : environment.packages) {
        licences.push_back(exports::licence_of(package.pin.artifact, *package.contents));
    }
    return licences;
}

} // namespace gpuenv::driver
