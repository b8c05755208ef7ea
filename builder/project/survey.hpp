// Reads a folder that has no recipe, or another tool's file, as the recipe that its author would have
// written. Nothing in it is run.
#pragma once

#include "project/imports.hpp"

namespace gpuenv::project {

/// Whether the file is another tool's, and no requirements file: by its name, and for YAML by its keys.
bool is_foreign(const fs::path& file);

/// What one file declares. `request.file` must be a requirements file or a foreign one.
Draft draft_of_file(const ImportRequest& request);

/// All that the folder says. `request.file` is the folder, or the one of its files that is to count most.
/// A folder that has neither such a file nor Python code stands for the one project below it that is plainly
/// meant, and otherwise gives nothing.
std::optional<Draft> survey(const ImportRequest& request);

/// Only what its project files and locks declare. `request.file` is the folder.
Draft declarations(const ImportRequest& request);

/// The subfolders that say what they depend on.
Strings projects_below(const fs::path& folder);

} // namespace gpuenv::project
