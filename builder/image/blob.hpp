#pragma once

#include "platform/platform.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"

#include <nlohmann/json_fwd.hpp>

namespace gpuenv::image {

namespace media {
inline const std::string index = "application/vnd.oci.image.index.v1+json";
inline const std::string manifest = "application/vnd.oci.image.manifest.v1+json";
inline const std::string config = "application/vnd.oci.image.config.v1+json";
inline const std::string layer = "application/vnd.oci.image.layer.v1.tar";
} // namespace media

/// A layer, a configuration or a manifest, in a file of the cache.
struct Blob {
    std::string media_type;
    Sha256 digest;
    std::uint64_t size = 0;
    fs::path file = {};

    nlohmann::ordered_json descriptor() const;
    static Blob from_descriptor(const nlohmann::ordered_json& json);
};

/// "linux/arm64"
inline std::string oci_platform(platform::Platform platform) {
    return std::string("linux/") + about(platform).oci;
}

/// "sha256:" and the hex digits.
std::string oci_digest(const Sha256& digest);
Sha256 parse_oci_digest(std::string_view text);

/// Makes `file` read-only and notes its size and time beside it. Outputs are hard links to the cache's
/// blobs, so a change to one of them must not pass for the blob.
void seal(const fs::path& file);
bool is_sealed(const fs::path& file);

/// CACHE/blobs/v1: the parts of base images, and the documents of built ones, by digest.
class BlobStore {
public:
    explicit BlobStore(const fs::path& cache) : root_(cache / "blobs" / "v1") {}

    std::optional<fs::path> find(const Sha256& digest) const;
    /// Nothing is kept of contents that differ from `expected`. `what` names them in that error.
    Blob add(std::string media_type, Stream& contents, const std::optional<Blob>& expected = {},
             std::string_view what = {}) const;
    Blob add(std::string media_type, std::string_view bytes) const;

private:
    fs::path root_;
};

} // namespace gpuenv::image
