// The weaker evidence in a folder: what its README and Dockerfiles have people do, and what its other lists
// name. These are written for people or for other tools, so a line that cannot be read is passed over.
#pragma once

#include "recipe/knowledge.hpp"

namespace gpuenv::project {

struct Instructions {
    /// The requirements that each file installs. An interpreter is among them as `python==3.8`.
    std::vector<std::pair<std::string, Strings>> installs;
    Strings scripts;           ///< that the README runs, and that are there
    Strings installed_folders; ///< below the top, that the README installs
    Strings lists;             ///< of packages, that the README has pip or conda install, and that are there
    bool installs_itself = false;
};

/// Empty for a file that is not there, or is not text.
std::string lenient_text_of(const fs::path& file);

/// `top` leads from the folder to the one that has the README.
Instructions read_instructions(const fs::path& folder, const recipe::Knowledge& knowledge,
                               const std::string& top = {});

/// The requirements in pip's file, or under `pip` in conda's.
Strings names_listed_in(const fs::path& file);

/// The series in .python-version; empty without one.
std::string python_version_in(const fs::path& folder);

} // namespace gpuenv::project
