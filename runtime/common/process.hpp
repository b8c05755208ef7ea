#pragma once

#include "common/files.hpp"
#include "common/text.hpp"

#include <functional>
#include <map>

namespace gpuenv {

using Variables = std::map<std::string, std::string>;

/// This process's own. Only a program's top level asks for them.
Variables all_variables();
/// Empty for a variable that is not set.
std::string value_of(const Variables& variables, const std::string& name);

/// The first executable file of this name in the folders of `path`, which has colons between them.
std::optional<fs::path> find_program(const std::string& name, const std::string& path);

struct Launch {
    Strings arguments; ///< the first is looked for on the PATH of `variables`
    Variables variables = {};
    fs::path folder = {}; ///< empty: the caller's
    /// Called first, in the process that becomes the program. It may make only system calls, since
    /// it can run after fork(), and returns false with `errno` set when it fails.
    std::function<bool()> prepare = {};
};

struct Finished {
    int status = 0; ///< as a shell gives it: 128 and the signal, or 127 for a program that did not start
    std::string output;
    std::string errors;
};

/// Thrown in place of dying, so that destructors can undo half-done work. Whoever catches it
/// raises the signal again.
struct Interrupted {
    int signal;
};

/// Runs a program to its end, with nothing to read. A signal that would end this process goes to the
/// program, and is then thrown. `on_line` is given the first line of output while the program still
/// runs; its input stays open until that call returns.
Finished run_to_end(const Launch& launch, const std::function<void(std::string_view)>& on_line = {});

/// Replaces this process. Returns only on failure, with `errno`.
int become(const Launch& launch);

} // namespace gpuenv
