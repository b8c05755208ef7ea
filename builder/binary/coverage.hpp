// Whether a file's kernels run on a GPU.
//
// The driver refuses a container that has no entry for the GPU, whatever the file's other containers hold.
// But libraries also keep containers for some GPUs alone, such as those with tensor cores, and load them only
// there. So the judgement is on the *general* containers: one kind that is built for several
// generations or has PTX, and every kind that is built for all of those generations too.
#pragma once

#include "binary/fatbin.hpp"

namespace gpuenv::binary {

/// The worst first.
enum class Fit {
    none,
    partial, ///< most kernels run on the GPU, and some cannot
    jit,     ///< the driver has to compile PTX
    native
};

/// Which kind that is.
enum class General {
    largest,
    widest ///< for a library that falls back on its most portable kernels, as NVIDIA's do
};

struct Coverage {
    Fit fit = Fit::none;
    Containers compiled = {};   ///< what the driver compiles, where PTX is the only code for the GPU
    KernelTargets lacking = {}; ///< for `none` and `partial`: those of the kernels that do not run
};

/// `kernels` has at least one container.
Coverage coverage(const Kernels& kernels, unsigned gpu_arch, General choice);

/// For a file of which only the general containers' targets are known.
Fit fit_of(const KernelTargets& targets, unsigned gpu_arch);

} // namespace gpuenv::binary
