#pragma once

#include "cli/settings.hpp"

namespace gpuenv::cli {

/// Runs a command line and returns its exit status.
int run(const Strings& words, const Defaults& defaults);

} // namespace gpuenv::cli
