// Programs for the other architecture of Linux run through qemu's user mode. It is named in each command, so
// the kernel need not know of it.
#pragma once

#include "driver/supplies.hpp"

namespace gpuenv::driver {

/// qemu's program for a platform. Nothing where it is not installed, or where none would serve.
std::optional<fs::path> find_qemu(platform::Platform platform, const Variables& caller);

/// Why this machine cannot run the platform's programs; empty when it can.
std::string why_cannot_run(platform::Platform platform, const Variables& caller);

struct Emulator {
    fs::path qemu;
    fs::path root;  ///< what the programs see in front of this machine's files
    fs::path glibc; ///< where the links in that lead

    /// What goes before a program.
    Strings command() const { return {qemu.string(), "-L", root.string()}; }
};

/// For the platform of the supplies. The glibc is that of QEMU_LD_PREFIX or of Debian's cross compiler, else
/// the minimal base's. `scratch` must outlive the result. Nothing for this machine's own platform.
std::optional<Emulator> open_emulator(Supplies& supplies, const fs::path& scratch);

} // namespace gpuenv::driver
