#pragma once

#include "binary/fatbin.hpp"
#include "binary/run_path.hpp"

namespace gpuenv::binary {

enum class Format { elf, pe, macho };

/// What the loader model needs to know of a file, its symbols apart. They are read once and kept.
struct Facts {
    Format format = Format::elf;
    bool program = false;
    /// The name that it answers to once it is loaded. The names of DLLs are always in lower case.
    std::string soname;
    Strings needed;
    RunPath run_path;
    bool executable_stack = false;
    /// It exports the `PyInit_` function for its own file name.
    bool python_extension = false;
    bool calls_dlopen = false;
    /// Library names among the strings of a file that calls dlopen. It may never open them.
    Strings mentions;
    /// From `.note.dlopen`: each item lists alternatives, of which one is required.
    std::vector<Strings> must_open;
    Kernels kernels;
    unsigned largest_page = 0; ///< that its segments can be mapped on; 0 where that is not in question
    Dotted oldest_system;      ///< the release of macOS that it was built for
};

} // namespace gpuenv::binary
