// One tag holds an image for each architecture that gpuenv has built under it. With one it names the
// manifest, and with more an index.
#pragma once

#include "image/manifest.hpp"

namespace gpuenv::image {

struct Tagged {
    std::string text;       ///< the index; empty when the tag names the image's manifest
    Strings platforms = {}; ///< such as "linux/arm64"
};

/// What a tag is to name in place of the document `earlier`, which may be empty. `read` gives a blob from
/// where that is, or nothing. Another tool's images are replaced whole.
Tagged with_other_platforms(const Image& image, const std::string& earlier,
                            const std::function<std::string(const Blob&)>& read);

/// An index's entry for the image.
nlohmann::ordered_json descriptor_of(const Image& image);

} // namespace gpuenv::image
