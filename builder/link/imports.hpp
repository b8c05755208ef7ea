#pragma once

#include "link/environment.hpp"

#include <set>

namespace gpuenv::link {

/// The modules by which a wheel is imported: "torch", or "google.protobuf" in a shared folder.
Strings top_modules(const Package& package);

struct Imports {
    std::set<const Node*> eager;   ///< the binaries that importing the package certainly loads
    std::set<const Node*> guarded; ///< extensions that it names beside a handler for ImportError
    std::set<const Node*> named;   ///< libraries that it names beside a use of ctypes
    std::set<std::string> modules; ///< the paths of all that it certainly imports, other packages' too
    Strings opened;                ///< the names of the libraries that it certainly opens
};

/// Follows the import statements at the left margin, so outside any `try`, `if` or function, through the
/// package's own files. For Windows, what stands right under a test for that system counts too.
Imports follow_imports(const Environment& environment, const Package& package);

} // namespace gpuenv::link
