#pragma once

#include "project/draft.hpp"
#include "recipe/recipe.hpp"
#include "sources/catalog.hpp"

namespace gpuenv::project {

// Drafts from the files that projects already have. `folder` leads from the new recipe to the file's own.

struct ImportRequest {
    fs::path file;
    std::string folder;
    const recipe::Knowledge& knowledge;
    const sources::Catalog& catalog;
};

/// Asks conda-forge and the index which of its packages are Python's.
Draft from_conda_environment(const ImportRequest& request);
Draft from_cog(const ImportRequest& request);
/// PEP 621, with what uv and Poetry add.
Draft from_pyproject(const ImportRequest& request);

/// A line of pip's, as a package or under `requirements`.
void add_pip_line(std::string_view line, const std::string& folder, Draft& draft);

} // namespace gpuenv::project
