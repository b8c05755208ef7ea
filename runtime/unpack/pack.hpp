#pragma once

#include "common/files.hpp"
#include "common/swap.hpp"

#include <cstdint>

namespace gpuenv::unpack {

struct Pack {
    fs::path file;
    std::string id;
    /// Where each layer starts, and then where the file ends.
    std::vector<std::uint64_t> offsets;
    std::uint64_t part_size = 0;
};

/// Unpacks the layers, in parallel, into a new folder with a canonical path. No two hold the same file. Every
/// zstd frame has a checksum, so damage is found on the way.
void extract(const Pack& pack, const fs::path& folder);

/// Edits NVIDIA's files in `folder`, and makes others name `root`, as its .gpuenv/relocate.tsv says, and
/// notes their new sizes for the probe.
void move_to(const std::string& root, const fs::path& folder);

/// Puts the pack's environment at `root`, which is empty or holds an environment of gpuenv's, and tells what
/// became of the user's files there. Returns nothing when this one is there already.
///
/// `root` may be a mount point, so the work is done inside it, and the top-level entries are moved last.
std::optional<common::Rescued> install(const Pack& pack, const fs::path& root);

} // namespace gpuenv::unpack
