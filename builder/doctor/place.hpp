#pragma once

#include "common/process.hpp"
#include "platform/platform.hpp"
#include "support/files.hpp"

namespace gpuenv::doctor {

/// Where an installed environment's parts are.
struct Place {
    fs::path root;
    fs::path interpreter;        ///< as it is started, so perhaps a link; empty when none was found
    std::string python;          ///< "3.11"; empty when nothing tells
    std::vector<fs::path> sites; ///< in Python's order of search
    platform::Platform platform = platform::native;
    fs::path home = {}; ///< on Windows, the folder of the real interpreter; empty when it cannot be seen
};

/// `given` is a venv, a conda environment, an interpreter or a site-packages folder. When it is empty: the
/// active environment, else the python3 on PATH. Nothing is run.
Place find_place(const fs::path& given, const Variables& caller);

} // namespace gpuenv::doctor
