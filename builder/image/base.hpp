#pragma once

#include "common/process.hpp"
#include "fetch/client.hpp"
#include "image/blob.hpp"

namespace gpuenv::image {

/// An image to build on, with all its blobs in the cache.
struct Base {
    Sha256 digest;    ///< of what its reference names, which may be an index
    Sha256 manifest;  ///< of the image for our platform
    std::string name; ///< in full, for one from a registry
    std::string config;
    std::vector<Blob> layers;
};

struct BaseRequest {
    std::string reference; ///< a registry's, or a layout or archive relative to `folder`
    std::optional<Sha256> pinned;
    fs::path folder;
    fs::path cache;
    Variables caller;
    platform::Platform platform;
};

/// A registry is asked only for what the cache lacks of a pinned base. A layout or archive is always
/// read, and refused when it is not the pinned one.
Base open_base(const BaseRequest& request, fetch::Client& client, Progress& progress);

} // namespace gpuenv::image
