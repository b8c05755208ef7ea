// Which of the user's folders a job sees without being told.
#pragma once

#include "common/process.hpp"

namespace gpuenv::sandbox {

struct Project {
    fs::path top = {}; ///< of the recipe's project; empty when it has none
    /// The working folder, the project around it or the recipe, and where the user's links there lead.
    std::vector<fs::path> folders = {};
    /// The links on the way to those, by their own paths.
    std::map<fs::path, fs::path> links = {};
    /// Links that lead out of the project, and that were not followed because there are too many.
    std::vector<fs::path> passed_over = {};
};

/// Empty when the caller has no home that is their own.
fs::path real_home(const Variables& caller);

/// Notes each link on the way to an existing path, and returns where the way ends.
fs::path trace_links(const fs::path& path, std::map<fs::path, fs::path>& links);

Project survey_project(const fs::path& working_folder, const fs::path& recipe_folder,
                       const Variables& caller);

} // namespace gpuenv::sandbox
