#pragma once

#include "common/files.hpp"
#include "platform/platform.hpp"

namespace gpuenv::sandbox {

/// Whether this machine's kernel starts the platform's programs, by itself or by handing them to a qemu that
/// it holds open, as it must for a root of their own.
inline bool kernel_runs(platform::Platform platform) {
    return platform == platform::native ||
           glob_matches("enabled*flags: *F*",
                        try_read_file(fmt::format("/proc/sys/fs/binfmt_misc/qemu-{}", about(platform).cpu))
                            .value_or(""));
}

inline const std::string how_to_register_qemu =
    "register qemu with the kernel, as Debian's qemu-user-static and binfmt-support do";

} // namespace gpuenv::sandbox
