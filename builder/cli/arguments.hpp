#pragma once

#include "cli/command.hpp"

namespace gpuenv::cli {

struct Invocation {
    const Command* command = nullptr; ///< null when `text` is all that was asked for
    Arguments arguments;
    std::string text; ///< the help or the version
};

/// Where the words of another program begin, which must not be parsed: at its name, or at `--`.
Strings::const_iterator end_of_own_words(const Strings& words, const std::vector<Command>& commands);

/// `words` is the command line without the program's name. Every command also takes `common`.
Invocation parse_arguments(Strings words, const std::vector<Command>& commands,
                           const std::vector<Option>& common);

} // namespace gpuenv::cli
