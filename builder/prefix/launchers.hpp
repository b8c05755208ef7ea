// A script's launcher on Windows is pip's: a small program, a line that names the interpreter, and a zip file
// that holds the script. The program comes from the wheel of pip that the interpreter carries.
#pragma once

#include "prefix/item.hpp"

namespace gpuenv::prefix {

class Launchers {
public:
    explicit Launchers(const link::Environment& environment);

    /// A batch file, where that pip's program cannot find an interpreter from its own folder.
    Item make(const sources::EntryPoint& point) const;

private:
    std::string for_console_;
    std::string for_window_;
};

} // namespace gpuenv::prefix
