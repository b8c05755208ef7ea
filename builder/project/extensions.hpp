#pragma once

#include "common/process.hpp"

namespace gpuenv::project {

/// The subfolders, submodules included, that have a setup.py and .cu files, and whose module the rest of the
/// project imports. git's index is asked, since a walk through a folder of data would delay every job.
Strings imported_extensions(const fs::path& folder, const Variables& caller);

} // namespace gpuenv::project
