#pragma once

#include "common/files.hpp"

#include <vector>

namespace gpuenv::recipe {

/// What can change the requirements of a local archive or folder, as far as can be told without running its
/// build. Each text comes with the name of the package that it concerns, or with none.
std::vector<std::pair<std::string, std::string>> local_wishes(const fs::path& path, bool whole_files);

} // namespace gpuenv::recipe
