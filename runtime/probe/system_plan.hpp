#pragma once

#include "probe/plan.hpp"

namespace gpuenv::probe {

/// A plan for the host's own CUDA libraries. Each is taken from the first place that has it: LD_LIBRARY_PATH,
/// the loader's cache, then the toolkit's folder.
Plan system_plan(const Environment& environment);

} // namespace gpuenv::probe
