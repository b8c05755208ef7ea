#pragma once

#include "certify/cluster.hpp"

namespace gpuenv::certify {

/// Has srun start the probe once on each node, of the caller's allocation or of the one that `srun_options`
/// ask for. A node that is still silent `patience` seconds after the first has answered is given up.
std::vector<Node> probe_with_slurm(const Launch& probe, const Strings& srun_options, std::uint64_t patience);

} // namespace gpuenv::certify
