#pragma once

#include "recipe/recipe.hpp"
#include "support/yaml.hpp"

namespace gpuenv::recipe {

Recipe read_recipe(const fs::path& file, const Knowledge& knowledge);
Recipe parse_recipe(std::string_view text, const fs::path& file, const Knowledge& knowledge);

/// A host's name, or `{gpus, driver, glibc}`. `host` is not detected here: only its name is set.
Target read_target(const Yaml& node, const Knowledge& knowledge);

} // namespace gpuenv::recipe
