#pragma once

#include "common/process.hpp"

namespace gpuenv::project {

/// What git prints in a folder; empty when it fails.
std::string ask_git(const fs::path& folder, Strings arguments, const Variables& caller);

/// The subfolders, submodules included, that have a setup.py and .cu files, and whose module the rest of the
/// project imports. git's index is asked, since a walk through a folder of data would delay every job.
Strings imported_extensions(const fs::path& folder, const Variables& caller);

} // namespace gpuenv::project
