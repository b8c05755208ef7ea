// A notebook host has gigabytes of wheels installed, and a new disk for each session. An environment whose
// releases are the same can share their files.
#pragma once

#include "recipe/recipe.hpp"

namespace gpuenv::driver {

/// For a named host, has the spec prefer the Python and the releases that recipes/ lists for it. On such a
/// host, those that its `python3` really has are taken instead, for the target `host` too. A project that
/// leans to a date of its own is left alone.
void lean_to_host(const recipe::Knowledge& knowledge, const Variables& caller, recipe::Spec& spec);

} // namespace gpuenv::driver
