#pragma once

#include "resolve/universe.hpp"

namespace gpuenv::resolve {

/// What the user should know about a solution: yanked files, unknown extras, newer releases passed
/// over, and so on. Throws when one project would come from both PyPI and conda-forge.
std::vector<Finding> review(Universe& universe, const Outcome& outcome, const Lock& lock);

/// The unfit frameworks that a solution does without, by way of releases that predate their use.
Strings dodged_frameworks(const Universe& universe, const Lock& lock);

/// Whether a package of the recipe has a newer release that the recipe allows.
bool is_held_back(Universe& universe, const Outcome& outcome);

/// How many packages are newer than the recipe leans to, or must be built.
std::size_t count_strays(const Outcome& outcome);

} // namespace gpuenv::resolve
