// What a package's archive gives is kept apart from what depends on the other packages, so that the
// first makes the same layer in every image.
#pragma once

#include "image/unmodified.hpp"

namespace gpuenv::image {

/// A prefix's items as entries below `environment_folder`.
struct Contents {
    std::vector<Layer> packages;
    /// Binaries with a longer run path, further names for libraries, and the winners of shared paths.
    Layer patched{"patched"};
    Layer probe{"probe"};
    Layer generated{"environment"};
};

/// Files that differ from the store's are written below `scratch`, which must outlive the result.
Contents list_entries(const link::Environment& environment, const std::vector<prefix::Item>& items,
                      const prefix::Location& location, const UnmodifiedFiles& unmodified,
                      const fs::path& scratch);

/// Gives each large package a layer, and shares the rest out by name, within `budget` layers.
/// `bytecode` is in the order of the packages, and then has that of the generated files; or it is empty.
std::vector<Layer> arrange_layers(Contents contents, std::vector<std::vector<Entry>> bytecode,
                                  std::size_t budget);

/// The least budget that arrange_layers() can keep to.
constexpr std::size_t fewest_layers = 5;

} // namespace gpuenv::image
