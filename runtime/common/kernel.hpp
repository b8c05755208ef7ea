#pragma once

#include "common/process.hpp"

namespace gpuenv::common {

/// The folder of the user's Jupyter kernel `wanted`, under a name that Jupyter accepts. `variable` reads the
/// user's environment. Throws where another program's kernel has the name, unless `force` is set.
fs::path kernel_folder(const std::string& wanted, const Variables& variables, bool force);
/// Throws for a prefix that cannot be a kernel.
void require_ipykernel(const fs::path& prefix);
void register_kernel(const fs::path& root, const fs::path& folder);

} // namespace gpuenv::common
