// Wherever an image goes, its blobs go first and the document that names them last, in one step. So an
// interrupted build leaves the image that was there before.
#pragma once

#include "image/manifest.hpp"
#include "image/registry.hpp"

namespace gpuenv::image {

/// Refuses a path that holds anything but a layout or an empty folder.
void claim_layout(const fs::path& folder);
/// Refuses a path that holds a folder, a device or the like.
void claim_file(const fs::path& file);

/// Replaces the layout's image of the same tag, and keeps the others.
void write_layout(const Image& image, const fs::path& folder);

/// An OCI layout in a tar file, with the manifest.json that `docker load` reads.
void write_image_archive(const Image& image, Timestamp time, const fs::path& file);

/// Returns the bytes that the registry did not have yet.
std::uint64_t push(const Image& image, Registry& registry, Progress& progress);

} // namespace gpuenv::image
