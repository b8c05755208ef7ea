#pragma once

#include "pybuild/bench.hpp"
#include "resolve/problem.hpp"

namespace gpuenv::driver {

// A source package is built with two environments. One has Python and its build requirements. The other has
// the compilers, and is apart because nvcc brings a CUDA runtime that would clash with a framework's.

class Supplies;

/// The environment that a package is built for.
struct Destination {
    const resolve::Problem& problem;
    std::string python;               ///< empty for any
    std::vector<lock::Pin> pins = {}; ///< empty while they are being resolved
};

/// Sets the pin's `built_with` and `compiled_with`, keeping those of them that still fit.
void choose_tools(Supplies& supplies, const Destination& destination, const pybuild::Tree& tree,
                  const pybuild::Project& project, lock::Pin& pin);

/// Writes both environments to the bench, and returns the variables that make a build use them.
Variables install_tools(Supplies& supplies, const lock::Pin& pin, const recipe::Target& target,
                        const pybuild::Bench& bench);

} // namespace gpuenv::driver
