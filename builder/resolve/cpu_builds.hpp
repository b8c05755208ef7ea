#pragma once

#include "resolve/problem.hpp"

namespace gpuenv::resolve {

/// A warning for each framework that cannot use a GPU, when the recipe says that it is for one.
std::vector<Finding> cpu_builds(const Lock& lock, const recipe::Spec& spec,
                                const recipe::Knowledge& knowledge);

} // namespace gpuenv::resolve
