// On a shared server, other people's jobs hold most of the GPUs' memory. A check must neither fail for that,
// nor take what they are about to need.
#pragma once

#include "probe/runner.hpp"

namespace gpuenv::probe {

struct GpuChoice {
    std::vector<std::size_t> taken;  ///< indices into the host's GPUs
    std::vector<Check> untried = {}; ///< one for each of the others
};

/// Takes a GPU that has room, if possible of the target's kind, and hides the others from every later child.
GpuChoice take_one_gpu(const Plan& plan, const std::vector<Gpu>& gpus, Runner& runner);

} // namespace gpuenv::probe
