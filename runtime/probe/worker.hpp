// The probe as its own child. Only a worker ever opens the driver or a CUDA library. Its tasks:
//   locate TARGET                open the driver's library
//   devices                      start the driver and list its GPUs
//   room                         take a context, and tell how much memory is left
//   open NAME TARGET ENGINE...   open a library and its lazily loaded parts
//   kernel                       run the embedded PTX
//   compute NAME TARGET          run a library's workload
#pragma once

#include "common/files.hpp"

namespace gpuenv::probe {

inline constexpr std::string_view worker_flag = "--worker";

[[noreturn]] void run_worker(const Strings& task);

/// This program's file, free of symlinks.
fs::path own_path();

} // namespace gpuenv::probe
