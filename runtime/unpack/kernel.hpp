#pragma once

#include "unpack/output.hpp"

namespace gpuenv::unpack {

/// The name that Jupyter accepts for `wanted`.
std::string kernel_name(const std::string& wanted);
/// Writes a kernel specification among the user's own, and returns its folder.
fs::path register_kernel(const fs::path& root, const std::string& name);

} // namespace gpuenv::unpack
