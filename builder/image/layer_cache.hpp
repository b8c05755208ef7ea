// CACHE/layers/v1/KEY/ holds one compressed layer. The key is a digest of all that its bytes depend
// on, and takes no reading of the store's files.
#pragma once

#include "image/blob.hpp"
#include "image/tar.hpp"
#include "support/progress.hpp"

namespace gpuenv::image {

struct Packed {
    std::string name;
    Blob blob;
    Sha256 diff_id; ///< of the tar before compression
};

struct Packing {
    Compression compression;
    Timestamp time;
};

/// Compresses, in parallel, the layers that the cache lacks.
std::vector<Packed> pack_layers(const std::vector<Layer>& layers, Packing packing, const fs::path& cache,
                                Progress& progress);

struct Written {
    fs::path file;
    Sha256 sha256;
    std::uint64_t size;
    std::vector<fs::path> parts = {}; ///< of a pack, `file` first
};

/// Writes one tar file, which appears whole or not at all.
Written write_archive(const std::vector<Entry>& entries, Packing packing, const fs::path& file);

} // namespace gpuenv::image
