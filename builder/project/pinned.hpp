#pragma once

#include "recipe/recipe.hpp"

namespace gpuenv::project {

/// Gives a recipe that has `pins` the spec which that lock answers, so that more can be added to it.
void take_pins(recipe::Recipe& recipe);

} // namespace gpuenv::project
