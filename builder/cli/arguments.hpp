#pragma once

#include "cli/command.hpp"

namespace gpuenv::cli {

struct Invocation {
    const Command* command = nullptr; ///< null when `text` is all that was asked for
    Arguments arguments;
    std::string text; ///< the help or the version
};

/// `words` is the command line without the program's name. Every command also takes `common`.
Invocation parse_arguments(const Strings& words, const std::vector<Command>& commands,
                           const std::vector<Option>& common);

} // namespace gpuenv::cli
