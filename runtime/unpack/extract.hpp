#pragma once

#include "unpack/output.hpp"

#include <cstdint>

namespace gpuenv::unpack {

struct Pack {
    fs::path file;
    std::string id;
    /// Where each layer starts, and then where the file ends.
    std::vector<std::uint64_t> offsets;
};

/// Unpacks the layers, in parallel, into a new folder with a canonical path. No two hold the same file. Every
/// zstd frame has a checksum, so damage is found on the way.
void extract(const Pack& pack, const fs::path& folder);

} // namespace gpuenv::unpack
