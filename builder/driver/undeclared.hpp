// No check ever runs for Windows or a Mac. So there the packages' code is read for what a check would find
// missing first.
#pragma once

#include "link/environment.hpp"
#include "resolve/problem.hpp"

namespace gpuenv::driver {

/// One for each module that importing the recipe's packages certainly imports, that the environment lacks,
/// and whose provider recipes/ knows. None for Linux.
std::vector<lock::Repair> undeclared_imports(const link::Environment& environment,
                                             const resolve::Problem& problem);

} // namespace gpuenv::driver
