// The one way from what the user names to a recipe.
#pragma once

#include "project/imports.hpp"
#include "recipe/knowledge_reader.hpp"

namespace gpuenv::project {

/// There is nothing to read where a project should be.
class NoProject : public Error {
public:
    using Error::Error;
};

/// `given` is a recipe, a requirements file, another tool's file or a folder; empty means the current folder.
/// A folder's recipe.yaml wins over all else in it.
recipe::Recipe open(const fs::path& given, const recipe::LazyKnowledge& knowledge, const LazyCatalog& catalog,
                    const Variables& caller);

/// The recipe of a folder, which asks for nothing yet.
recipe::Recipe blank_in(const fs::path& folder);

} // namespace gpuenv::project
