#pragma once

#include "cli/command.hpp"

namespace gpuenv::cli {

/// All that `gpuenv build` does once it has read the recipe. An option that is absent has its default.
Report build_and_report(driver::Supplies& supplies, const recipe::Recipe& recipe, const Arguments& arguments);

} // namespace gpuenv::cli
