#pragma once

#include "driver/passes.hpp"

namespace gpuenv::driver {

/// Who provides a package or soname, and who needs it.
struct Explanation {
    Strings providers;
    Strings needed_by;
    Strings chain; ///< one way from the recipe to it
};

/// A package is explained from the lock or from metadata. A soname takes the binaries, which are fetched.
Explanation why(Supplies& supplies, const recipe::Recipe& recipe, const std::string& name);

} // namespace gpuenv::driver
