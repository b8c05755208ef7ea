// What `add` and `remove` do to the file that lists a project's packages.
#pragma once

#include "recipe/recipe.hpp"

namespace gpuenv::project {

struct Edit {
    Strings packages;
    bool removes = false;
    bool is_system = false;
    std::string group = {};
};

/// The file's new bytes. It is a recipe, a pyproject.toml or a requirements file, and need not exist.
std::string edited(const fs::path& file, const Edit& edit);

} // namespace gpuenv::project
