#pragma once

#include "probe/runner.hpp"

namespace gpuenv::probe {

/// The operating system's part of the description; the two functions below add the rest.
Host describe_host();

/// Finds the driver's library without starting it, and makes it reachable for every later child.
/// The result says why there is none, if so.
Check locate_driver(Runner& runner, Certificate& certificate);

/// Starts the driver that was located, and lists its GPUs.
Check start_driver(Runner& runner, Certificate& certificate);

} // namespace gpuenv::probe
