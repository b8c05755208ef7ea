// Whether something built for a CUDA fits the recipe's `cuda` and its target. Each objection reads
// as the rest of a sentence about the package that it rules out.
#pragma once

#include "resolve/package.hpp"
#include "resolve/problem.hpp"

namespace gpuenv::resolve {

std::optional<Reason> package_objection(const recipe::PackageFacts& facts, const recipe::Recipe& recipe,
                                        const recipe::Cuda& cuda);

/// `verb` is how the package relates to the build: "opens" or "provides".
std::optional<Reason> build_objection(const recipe::Build& build, std::string_view verb,
                                      const std::string& soname, const recipe::Recipe& recipe,
                                      const recipe::Cuda& cuda);

/// Against the target alone. `subject` is "it", or what needs that CUDA.
std::optional<Reason> target_objection(const Dotted& built_for, const std::string& subject,
                                       const recipe::Target& target, const recipe::Cuda& cuda);

/// "sm_50, sm_60 and compute_90"
std::string describe_kernels(const std::set<elf::KernelTarget>& kernels);

} // namespace gpuenv::resolve
