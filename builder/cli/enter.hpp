// What `run` and `shell` share.
#pragma once

#include "cli/command.hpp"

namespace gpuenv::cli {

std::vector<Option> sandbox_options();

/// Replaces this process with `command` in the sandbox, so it returns only to report a failure.
Report enter(const Context& context, const Strings& command,
             const std::map<std::string, std::string>& variables = {});

} // namespace gpuenv::cli
