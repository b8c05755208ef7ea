#pragma once

#include "common/swap.hpp"
#include "unpack/extract.hpp"

namespace gpuenv::unpack {

/// Puts the pack's environment at `root`, which is empty or holds an environment of gpuenv's, and tells what
/// became of the user's files there. Returns nothing when this one is there already.
///
/// `root` may be a mount point, so the work is done inside it, and the top-level entries are moved last.
std::optional<common::Rescued> install(const Pack& pack, const fs::path& root);

} // namespace gpuenv::unpack
