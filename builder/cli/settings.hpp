#pragma once

#include "common/process.hpp"
#include "driver/supplies.hpp"

namespace gpuenv::cli {

/// What is compiled into the program.
struct Defaults {
    std::string index;
    std::string conda;
    bool portable = false; ///< its libraries came with it, and know nothing of this system
};

/// Empty for a variable that is not set.
std::string variable(const std::string& name);
std::vector<fs::path> knowledge_folders();

/// Where the probe should be: beside this program.
fs::path own_probe(platform::Platform platform = platform::native);

/// gpuenv's own variables, else the user's pip, uv and conda settings, else the defaults.
driver::Settings read_settings(const Defaults& defaults);

} // namespace gpuenv::cli
