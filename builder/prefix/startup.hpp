#pragma once

#include "link/plan.hpp"
#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// Adds `bin/activate`, and what makes `bin/python` behave the same when it is started without it:
/// no user site-packages, the recipe's variables, the JIT tools, and pip.
void add_startup_files(const link::Environment& environment, const link::Plan& plan,
                       const recipe::Recipe& recipe, const Location& location, std::vector<Item>& items);

} // namespace gpuenv::prefix
