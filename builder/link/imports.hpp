#pragma once

#include "link/environment.hpp"

#include <set>

namespace gpuenv::link {

/// The modules by which a wheel is imported: "torch", or "google.protobuf" in a shared folder.
Strings top_modules(const Package& package);

/// The package's binaries that importing it certainly loads. No code is run: import statements
/// that stand at the left margin, so outside any `try`, `if` or function, are followed through
/// the package's own files, and a library counts when such a line opens it by name.
std::set<const Node*> eagerly_loaded(const Environment& environment, const Package& package);

} // namespace gpuenv::link
