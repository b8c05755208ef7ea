// The sandbox's file system. A write there either reaches the host or fails, but for /tmp and /dev/shm.
#pragma once

#include "sandbox/request.hpp"

namespace gpuenv::sandbox {

constexpr const char* driver_inside = "/run/gpuenv/driver";
constexpr const char* bytecode_inside = "/run/gpuenv/bytecode";

/// bubblewrap's.
Strings mount_options(const Request& request, const Host& host);

} // namespace gpuenv::sandbox
