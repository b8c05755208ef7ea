// Making a library load, without a GPU, what it would load on first use.
#pragma once

#include "common/files.hpp"
#include "probe/cuda/library.hpp"

namespace gpuenv::probe::cuda {

/// Functions that need no GPU and make this library open its other parts. Each takes a pointer to write to or
/// nothing, and a release may lack it.
Strings lazy_calls(const std::string& name);

/// Those of the `provided` sonames that this library opens only once it has a GPU: the engines of cuDNN 9.
Strings engines_of(const std::string& name, const std::string& soname, const Strings& provided);

/// Makes the lazy calls, then opens the engines as cuDNN would. agent.py does the same through ctypes.
void wake(const std::string& name, const Library& library, const Strings& engines);

} // namespace gpuenv::probe::cuda
