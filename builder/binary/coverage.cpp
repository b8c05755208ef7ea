#include "binary/coverage.hpp"

#include <algorithm>

namespace gpuenv::binary {
namespace {

/// The linker leaves an almost empty container without PTX, which is never launched.
constexpr std::uint64_t negligible_share = 100;
/// A library that is linked in statically may bring a few kernels for GPUs that the rest knows nothing of.
constexpr std::uint64_t substantial_share = 10;
/// One that is linked for the device, as NCCL is, becomes a single container among hundreds, without PTX.
constexpr std::uint64_t one_feature_share = 20;

std::set<unsigned> generations_of(const KernelTargets& targets) {
    std::set<unsigned> generations;
    for (const auto& target : targets) {
        if (!target.ptx) {
            generations.insert(target.arch / 10);
        }
    }
    return generations;
}

bool has_entry_for(const KernelTargets& targets, unsigned gpu_arch, bool ptx) {
    return std::ranges::any_of(
        targets, [&](const auto& target) { return target.ptx == ptx && target.runs_on(gpu_arch); });
}

bool is_portable(const KernelTargets& targets) {
    return generations_of(targets).size() > 1 ||
           std::ranges::any_of(targets, [](const auto& target) { return target.ptx && target.suffix == 0; });
}

/// A file whose containers are each for one generation chooses among them itself.
Kernels built_for_all_of(const KernelTargets& model, Kernels kernels) {
    std::erase_if(kernels.containers, [&](const auto& kind) {
        return !std::ranges::includes(generations_of(kind.first), generations_of(model));
    });
    return kernels;
}

Kernels general_containers(const Kernels& kernels, General choice) {
    Kernels general{{{kernels.targets(), kernels.total()}}};
    std::pair<std::size_t, std::uint64_t> best;
    for (const auto& [targets, sum] : kernels.containers) {
        auto like = built_for_all_of(targets, kernels);
        const bool counts_width =
            choice == General::widest && like.total().bytes * substantial_share >= kernels.total().bytes;
        const std::pair rank(counts_width ? generations_of(targets).size() : 0, sum.bytes);
        if (is_portable(targets) && rank > best) {
            best = rank;
            general = std::move(like);
        }
    }
    return general;
}

/// Code for sm_100a uses instructions that the sm_100 beside it leaves out. So a later GPU of that family
/// loads those kernels and cannot use them, unless it has been provided for too.
KernelTargets for_a_sibling(const KernelTargets& targets, unsigned gpu_arch) {
    KernelTargets found;
    for (const auto& target : targets) {
        if (target.runs_on(gpu_arch) && (target.suffix != 0 || (!target.ptx && target.arch == gpu_arch))) {
            return {};
        }
        if (target.suffix == 'a' && target.arch / 10 == gpu_arch / 10 && target.arch < gpu_arch) {
            found.insert(target);
        }
    }
    return found;
}

std::uint64_t native_bytes(const Kernels& kernels, unsigned gpu_arch) {
    std::uint64_t bytes = 0;
    for (const auto& [targets, sum] : kernels.containers) {
        bytes += has_entry_for(targets, gpu_arch, false) ? sum.bytes : 0;
    }
    return bytes;
}

} // namespace

Coverage coverage(const Kernels& kernels, unsigned gpu_arch, General choice) {
    const auto general = general_containers(kernels, choice);
    const auto all = general.total();
    Coverage result;
    Containers refused;
    for (const auto& [targets, sum] : general.containers) {
        if (has_entry_for(targets, gpu_arch, false)) {
            continue;
        }
        if (has_entry_for(targets, gpu_arch, true)) {
            result.compiled += sum;
        } else if (sum.bytes * negligible_share >= all.bytes / general.containers.size()) {
            refused += sum;
            result.lacking = targets;
        }
    }
    const bool has_own_code = native_bytes(kernels, gpu_arch) * substantial_share >= kernels.total().bytes;
    if (has_own_code) {
        result.compiled = {};
    }
    if (refused.count > 0) {
        result.fit = has_own_code || refused.count * one_feature_share < all.count ? Fit::partial : Fit::none;
    } else if (!has_own_code && result.compiled.count > 0) {
        result.fit = Fit::jit;
    } else {
        result.lacking =
            choice == General::largest ? for_a_sibling(kernels.targets(), gpu_arch) : KernelTargets();
        result.fit = result.lacking.empty() ? Fit::native : Fit::partial;
    }
    return result;
}

Fit fit_of(const KernelTargets& targets, unsigned gpu_arch) {
    return coverage({{{targets, {1, 1}}}}, gpu_arch, General::largest).fit;
}

} // namespace gpuenv::binary
