#pragma once

#include "elf/fatbin.hpp"
#include "elf/object.hpp"
#include "elf/run_path.hpp"

namespace gpuenv::elf {

/// What the loader model needs to know of a file, its symbols apart. They are read once and kept.
struct Facts {
    bool program = false;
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
};

RunPath run_path_of(const Object& object);

/// Nothing for a file that the loader would not take, damaged ones included.
std::optional<Facts> inspect(const fs::path& path);

} // namespace gpuenv::elf
