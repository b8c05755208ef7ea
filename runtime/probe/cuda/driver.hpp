#pragma once

#include "probe/cuda/library.hpp"

namespace gpuenv::probe::cuda {

/// Opens the driver through the loader's search, as every CUDA library will, and starts it.
Library open_driver();
int count_devices(const Library& driver);
/// As 10 * major + minor.
int capability_of(const Library& driver, int device);

/// Reports a driver's `path` and `cuda` version without starting it. Throws `no-driver` or `stub-driver`.
void report_driver(const std::string& target);
/// Reports a `gpu` line for each visible device: capability, bytes of memory and name, with tabs between.
/// A `free` line for each has the bytes that are not in use, or "unknown".
void report_devices();

} // namespace gpuenv::probe::cuda
