#pragma once

#include "driver/base.hpp"
#include "prefix/item.hpp"

namespace gpuenv::driver {

struct LayerRequest {
    prefix::Location::Use use;
    std::size_t budget;
    fs::path probe;
    bool bytecode;
    bool unmodified;                ///< whether NVIDIA's files are shipped as they came
    const Ground* ground = nullptr; ///< whose packages the SBOM lists too
};

/// A prefix's items, with the SBOM and the texts of the licences.
std::vector<prefix::Item> shipped_items(const Settled& settled, const recipe::Setup& setup,
                                        const prefix::Location& location, const Ground* ground);

/// The environment as it is shipped, with its probe, lock, SBOM and bytecode. `scratch` must outlive the
/// result.
std::vector<image::Layer> environment_layers(const Settled& settled, recipe::Setup setup,
                                             const LayerRequest& request, const fs::path& scratch,
                                             Supplies& supplies);

} // namespace gpuenv::driver
