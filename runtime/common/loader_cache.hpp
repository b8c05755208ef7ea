#pragma once

#include "common/files.hpp"

namespace gpuenv {

/// The paths of the libraries for this processor in ld.so.cache, in the order in which the loader tries them.
Strings cached_libraries(const fs::path& cache = "/etc/ld.so.cache");

} // namespace gpuenv
