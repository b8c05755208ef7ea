#pragma once

#include "image/base.hpp"
#include "image/layer_cache.hpp"
#include "image/reference.hpp"
#include "recipe/recipe.hpp"

namespace gpuenv::image {

/// A finished image, with all its blobs in the cache.
struct Image {
    Reference name;
    Blob manifest;
    Blob config;
    std::vector<Blob> layers;
    platform::Platform platform;
};

struct Description {
    const recipe::Recipe& recipe;
    std::optional<Base> base; ///< absent for the minimal one, which is then among the layers
    std::string lock_digest;
    Dotted cuda; ///< the oldest that a host's driver must support; empty without CUDA
    bool has_nvcc = false;
    Timestamp time = 0;
    std::string command = "/bin/bash"; ///< by default, on the minimal base
};

/// The recipe's `tag`, else its name.
Reference name_of(const recipe::Recipe& recipe);

Image assemble(const Description& description, const std::vector<Packed>& layers, const BlobStore& store);

/// What a container of the image starts with.
Variables variables_of(const Description& description);

} // namespace gpuenv::image
