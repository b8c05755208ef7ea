// A Mac has no CUDA, so what a recipe says of it is set aside there.
#pragma once

#include "recipe/recipe.hpp"

namespace gpuenv::recipe {

/// Has a requirement name the platform's package, and no build for CUDA where there is none. Returns false
/// for one that the platform does without.
bool fit_to_platform(const Knowledge& knowledge, pypi::Requirement& requirement);

/// Returns a warning if that leaves out something that the recipe names.
std::vector<Finding> fit_to_mac(const Knowledge& knowledge, Spec& spec);

} // namespace gpuenv::recipe
