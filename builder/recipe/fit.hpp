// Whether something built for a CUDA fits the recipe's `cuda` and its target. Each objection reads
// as the rest of a sentence about the package that it rules out.
#pragma once

#include "recipe/recipe.hpp"

namespace gpuenv::recipe {

struct Objection {
    std::string text;
    Code code;
};

std::optional<Objection> package_objection(const PackageFacts& facts, const CudaChoice& choice,
                                           const Target& target, const Cuda& cuda);

/// `verb` is how the package relates to the build: "opens" or "provides".
std::optional<Objection> build_objection(const Build& build, std::string_view verb, const std::string& soname,
                                         const Spec& spec, const Cuda& cuda);

/// Against the target alone. `subject` is "it", or what needs that CUDA.
std::optional<Objection> target_objection(const Dotted& built_for, const std::string& subject,
                                          const Target& target, const Cuda& cuda);

/// For code that the target's driver would have to compile for `gpu`.
std::optional<Objection> ptx_objection(const Dotted& isa, const Gpu& gpu, const Target& target,
                                       const Cuda& cuda);

/// "sm_50, sm_60 and compute_90"
std::string describe_kernels(const binary::KernelTargets& kernels);

} // namespace gpuenv::recipe
