#pragma once

#include "common/text.hpp"

#include <map>

namespace gpuenv::project {

/// A recipe on its way to a file.
struct Draft {
    std::string origin; ///< for the first comment: "from environment.yml"
    std::string name = {};
    std::string python = {};
    Strings packages = {};
    Strings requirements = {};
    Strings system = {};
    std::string cuda = {};
    std::string cudnn = {};
    std::string target = {};
    std::map<std::string, Strings> indexes = {}; ///< each with the packages that it serves, or none for all
    Strings overrides = {};
    std::map<std::string, std::string> env = {};
    Strings left_out = {}; ///< what could not be carried over, each with the reason
    std::string around = {};
    Strings preferred = {};
    Strings code = {};
    std::map<std::string, Strings> groups = {};
    std::string source = {}; ///< the file that declares the packages
    Strings inferred = {};   ///< each conclusion, with its evidence

    /// Adds another file's wishes. Its Python counts only if this one names none.
    void merge(const Draft& other);
};

/// With a comment on each key, and the unset ones commented out.
std::string to_text(const Draft& draft);

} // namespace gpuenv::project
