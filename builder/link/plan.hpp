// The link plan makes every library findable from inside the prefix. In strict mode the programs
// carry the environment's library folders as DT_RPATH, which every library without DT_RUNPATH
// inherits and which outranks LD_LIBRARY_PATH, so libraries stay as the store has them. Where
// nothing is inherited (overridable mode, or no interpreter) each library's own path grows.
// A DLL has no run path, so for Windows the plan is only the folders, which the interpreter adds as it
// starts.
#pragma once

#include "link/survey.hpp"
#include "recipe/recipe.hpp"

namespace gpuenv::link {

/// Under this folder a JIT compiler finds `bin/ptxas` and `nvvm/libdevice`.
constexpr std::string_view cuda_root = "libexec/cuda";

struct Plan {
    Strings folders; ///< where the environment's libraries are, in search order
    bool has_cuda_root = false;
    std::vector<const Package*> served = {}; ///< those that have been given what they open with CUDA
};

/// The part that the survey depends on: NVIDIA's folders on the interpreter's run path, and the
/// further names that its libraries must answer to.
Plan plan_cuda(Environment& environment);

/// Adds the folders that the survey had to look for, and gives each file its final run path.
void complete_plan(Environment& environment, const Survey& survey, recipe::RunPathMode mode, Plan& plan);

/// `path` with an entry for each of `folders` that it does not reach yet, for a file in `origin`.
binary::RunPath reaching(binary::RunPath path, std::string_view origin, const Strings& folders);

} // namespace gpuenv::link
