// The driver makes its device nodes on first use, through a setuid helper that cannot work inside the
// sandbox. So, as a container runtime does, gpuenv has them made before it enters.
#pragma once

#include "common/process.hpp"

namespace gpuenv::sandbox {

/// The arguments of each call of nvidia-modprobe that would make a node which is missing below `root`.
std::vector<Strings> missing_nodes(const fs::path& root);

/// Makes those, where the helper is installed, and lists every node of a GPU or its network.
std::vector<fs::path> prepare_devices(const Variables& caller);

} // namespace gpuenv::sandbox
