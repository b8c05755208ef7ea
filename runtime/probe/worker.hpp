// The probe as its own child. Only a worker ever opens the driver or a CUDA library. Its tasks:
//   locate TARGET          open the driver's library       kernel               run the embedded PTX
//   devices                start the driver, list GPUs     compute NAME TARGET  run a library's workload
//   open NAME TARGET       open a library and its lazily loaded parts
#pragma once

#include "probe/text.hpp"

namespace gpuenv::probe {

inline constexpr std::string_view worker_flag = "--worker";

[[noreturn]] void run_worker(const Strings& task);

/// This program's file, free of symlinks.
fs::path own_path();

} // namespace gpuenv::probe
