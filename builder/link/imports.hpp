#pragma once

#include "link/environment.hpp"

#include <set>

namespace gpuenv::link {

/// The modules by which a wheel is imported: "torch", or "google.protobuf" in a shared folder.
Strings top_modules(const Package& package);

struct Imports {
    std::set<const Node*> eager;   ///< the binaries that importing the package certainly loads
    std::set<const Node*> guarded; ///< extensions that it names beside a handler for ImportError
};

/// No code is run: import statements
/// that stand at the left margin, so outside any `try`, `if` or function, are followed through
/// the package's own files, and a library counts when such a line opens it by name.
Imports follow_imports(const Environment& environment, const Package& package);

} // namespace gpuenv::link
