#pragma once

#include "image/base_files.hpp"
#include "recipe/recipe.hpp"

namespace gpuenv::image {

/// Refuses `files` that are not there, so that this is known before the downloads.
void check_user_files(const recipe::Recipe& recipe);

/// The recipe's `files`, copied as a Dockerfile's COPY would. A folder is copied without `outputs`, the
/// recipe, its lock, and what tools leave in it, which would make one build's image depend on the last.
std::vector<Entry> user_files(const recipe::Recipe& recipe, const BaseFiles& base,
                              std::vector<fs::path> outputs);

} // namespace gpuenv::image
