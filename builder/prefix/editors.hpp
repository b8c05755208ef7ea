#pragma once

#include "common/files.hpp"

namespace gpuenv::prefix {

/// Editors and uv look for PROJECT/.venv. This makes one of links into the prefix, unless somebody else's is
/// there, or the prefix has no Python.
void show_to_editors(const fs::path& prefix, const fs::path& project);

} // namespace gpuenv::prefix
