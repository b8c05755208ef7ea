// A small computation for each CUDA library, through calls that it has had from CUDA 10.1 to 13.
#pragma once

#include "probe/cuda/device.hpp"

namespace gpuenv::probe::cuda {

struct Workload {
    /// Throws unless the result matches the CPU's; returns what was computed.
    std::string (*run)(const Library& library, const Device& device);
    Statuses statuses;
    /// It uses all the visible GPUs together.
    bool collective = false;
};

/// By the plan's name for the library. Null for one that is only opened.
const Workload* find_workload(const std::string& name);

} // namespace gpuenv::probe::cuda
