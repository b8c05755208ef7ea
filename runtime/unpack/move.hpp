#pragma once

#include "unpack/output.hpp"

namespace gpuenv::unpack {

/// Makes the files in `folder` name `root`, as its .gpuenv/relocate.tsv says, and notes their new sizes
/// for the probe.
void move_to(const std::string& root, const fs::path& folder);

} // namespace gpuenv::unpack
