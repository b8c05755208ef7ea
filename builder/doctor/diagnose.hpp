#pragma once

#include "doctor/installed.hpp"

namespace gpuenv::doctor {

struct Diagnosis {
    std::vector<Finding> findings; ///< errors first, one for each cause
    std::set<std::string> blamed;  ///< the packages of the errors
};

/// Reads files, and neither writes nor runs anything.
Diagnosis diagnose(const Installed& installed, const Variables& caller);

} // namespace gpuenv::doctor
