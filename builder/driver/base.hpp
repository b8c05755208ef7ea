#pragma once

#include "driver/settle.hpp"
#include "export/sbom.hpp"
#include "image/base.hpp"
#include "image/base_files.hpp"

namespace gpuenv::driver {

/// The lock's pin for the recipe's base; nothing for `minimal`. An earlier pin of the same reference is
/// kept, with no look at the base, unless the policy upgrades it.
std::optional<resolve::BasePin> pin_base(Workspace& workspace, const std::optional<resolve::Lock>& earlier,
                                         const LockPolicy& policy);

/// What `--upgrade` calls the base.
inline const std::string base_pin_name = "base";

/// What an image is built on: another image, or the minimal layer.
struct Ground {
    std::optional<image::Base> base;
    std::optional<image::Layer> minimal;
    image::BaseFiles files;
    std::vector<resolve::Pin> pins = {}; ///< of the minimal layer
    std::vector<exports::Licence> licences = {};
};

/// `scratch` must outlive the result.
Ground open_ground(Workspace& workspace, const resolve::Lock& lock, const fs::path& scratch);

/// In the order of the lock's pins.
std::vector<exports::Licence> licences_of(const link::Environment& environment);

} // namespace gpuenv::driver
