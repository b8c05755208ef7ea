#pragma once

#include "driver/passes.hpp"
#include "export/sbom.hpp"
#include "image/base.hpp"
#include "image/base_files.hpp"

namespace gpuenv::driver {

/// Looks at the spec's base as it is now.
lock::BasePin pin_base(Supplies& supplies, const recipe::Spec& spec);

/// What `--upgrade` calls the base.
inline const std::string base_pin_name = "base";

/// What an image is built on: another image, or the minimal layer.
struct Ground {
    std::optional<image::Base> base;
    std::optional<image::Layer> minimal;
    image::BaseFiles files;
    std::vector<lock::Pin> pins = {}; ///< of the minimal layer
    std::vector<exports::Licence> licences = {};
};

/// `scratch` must outlive the result.
Ground open_ground(Supplies& supplies, const recipe::Spec& spec, const lock::Lock& lock,
                   const fs::path& scratch);

/// In the order of the lock's pins.
std::vector<exports::Licence> licences_of(const link::Environment& environment);

} // namespace gpuenv::driver
