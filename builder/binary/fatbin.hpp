// GPU code sits in the `.nv_fatbin` section as containers laid back to back, each a run of entries.
// An entry's header names its architecture, so listing needs no decompression.
#pragma once

#include "support/dotted.hpp"
#include "support/files.hpp"

#include <map>
#include <set>

namespace gpuenv::binary {

/// One architecture that a file has GPU code for.
struct KernelTarget {
    bool ptx = false;  ///< source for the driver to compile, as opposed to a cubin
    unsigned arch = 0; ///< 86 for compute capability 8.6
    char suffix = 0;   ///< 'a': only this GPU; 'f': only its family

    /// "sm_90a" or "compute_90".
    std::string str() const;
    static KernelTarget parse(std::string_view text);
    bool runs_on(unsigned gpu_arch) const;

    auto operator<=>(const KernelTarget&) const = default;
};

using KernelTargets = std::set<KernelTarget>;

/// The sum of a file's containers that have the same targets.
struct Containers {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t ptx_bytes = 0; ///< unpacked, and of one target a container
    Dotted ptx_isa = {};         ///< the newest among the PTX entries

    Containers& operator+=(const Containers& more);
};

struct Kernels {
    /// The driver loads a container at a time, and takes from each the entry that suits the GPU.
    std::map<KernelTargets, Containers> containers;

    KernelTargets targets() const;
    Containers total() const;
};

/// Adds the section at `offset` to `kernels`. Reading stops at anything that is not a container.
void list_kernels(const File& file, std::uint64_t offset, std::uint64_t size, Kernels& kernels);

} // namespace gpuenv::binary
