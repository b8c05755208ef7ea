#pragma once

#include "pybuild/tree.hpp"
#include "resolve/problem.hpp"

namespace gpuenv::driver {

class Supplies;

/// Turns the recipe's addresses and paths into `problem.direct`, and gives the nameless ones their names.
void open_references(Supplies& supplies, resolve::Problem& problem);

/// The files of a source package, fetched if need be. Fills in the artifact's digest, size or commit.
pybuild::Tree open_source(Supplies& supplies, const recipe::Spec& spec, sources::Artifact& source);

} // namespace gpuenv::driver
