// Wherever an image goes, its blobs go first and the document that names them last, in one step. So an
// interrupted build leaves the image that was there before.
#pragma once

#include "image/index.hpp"
#include "image/registry.hpp"

namespace gpuenv::image {

/// Where an image has gone.
struct Placed {
    Tagged tagged;
    /// What a layout calls the image: its tag, or its name too where another has that tag.
    std::string tag = {};
    std::uint64_t pushed = 0; ///< the bytes that a registry did not have yet
};

/// Refuses a path that holds anything but a layout or an empty folder.
void claim_layout(const fs::path& folder);

/// Replaces gpuenv's earlier image of this name and platform, and keeps all others. Where the name is only
/// that of the recipe, `recipe_file` tells recipes apart.
Placed write_layout(const Image& image, const fs::path& recipe_file, const fs::path& folder);

/// An OCI layout in a tar file, with the manifest.json that `docker load` reads. Of an earlier file, it keeps
/// the images of this name for other platforms.
Placed write_image_archive(const Image& image, Timestamp time, const fs::path& file);

Placed push(const Image& image, Registry& registry, Progress& progress);

} // namespace gpuenv::image
