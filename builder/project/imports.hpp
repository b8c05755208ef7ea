#pragma once

#include "project/draft.hpp"
#include "recipe/knowledge_reader.hpp"
#include "recipe/recipe.hpp"
#include "sources/catalog.hpp"
#include "support/json.hpp"

namespace gpuenv::project {

// Drafts from the files that projects already have. `folder` leads from the new recipe to the file's own.

/// Most files can be read without asking an index, and a job should not wait for one.
using LazyCatalog = std::function<const sources::Catalog&()>;

struct ImportRequest {
    fs::path file;
    std::string folder;
    const recipe::LazyKnowledge& knowledge;
    LazyCatalog catalog;
    Variables caller = {};
};

/// Asks conda-forge and the index which of its packages are Python's.
Draft from_conda_environment(const ImportRequest& request);
/// Whether a file with the name of one of pip's is what `conda list --export` prints.
bool is_conda_list(const fs::path& file);
Draft from_conda_list(const ImportRequest& request);
Draft from_cog(const ImportRequest& request);
/// PEP 621, with what uv and Poetry add.
Draft from_pyproject(const ImportRequest& request);

Draft from_pipfile(const ImportRequest& request);
/// `NAME==VERSION` for each package of a lock of uv's, Poetry's, Pipenv's or in the format of PEP 751.
Strings locked_versions(const fs::path& file);

/// What `read` gives. It may take each value of a JSON or TOML file for the type that it should have.
template <class Read>
auto read_typed(const fs::path& file, Read read) {
    try {
        return read();
    } catch (const Json::exception& error) {
        throw Error(Code::bad_recipe,
                    fmt::format("{} has a value of the wrong type\n{}", file.string(), error.what()),
                    "mend it");
    }
}

/// `pytorch=1.7.1` as `torch==1.7.1`. Empty for a package without a version, or whose name on the index is
/// not known.
std::string conda_pin_for_pip(std::string_view text, const recipe::Knowledge& knowledge);

/// A line of pip's, as a package or under `requirements`.
void add_pip_line(std::string_view line, const std::string& folder, Draft& draft);

} // namespace gpuenv::project
