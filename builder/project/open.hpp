// The one way from what the user names to a recipe.
#pragma once

#include "project/imports.hpp"
#include "recipe/knowledge_reader.hpp"

namespace gpuenv::project {

/// `given` is a recipe, a requirements file, another tool's file or a folder; empty means the current folder.
/// A folder's recipe.yaml wins over all else in it.
recipe::Recipe open(const fs::path& given, const recipe::LazyKnowledge& knowledge, const LazyCatalog& catalog,
                    const Variables& caller);

} // namespace gpuenv::project
