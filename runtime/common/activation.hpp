// What it means for a prefix to be active, and where a host may keep its driver. `activate`, `run`, the
// interpreter's start-up hook, an image's settings and the probe's checks are all made from this.
#pragma once

#include "common/process.hpp"

namespace gpuenv::common {

/// Those of Colab, Kaggle and GKE, WSL2 and NixOS, which the loader may not know of.
constexpr std::string_view usual_driver_folders =
    "/usr/lib64-nvidia:/usr/local/nvidia/lib64:/usr/local/nvidia/lib:/usr/lib/wsl/lib:/run/opengl-driver/lib";

/// The same, unless the variables name others.
inline std::string driver_folders(const Variables& variables) {
    const auto named = variables.find("GPUENV_DRIVER_DIRS");
    return named != variables.end() ? named->second : std::string(usual_driver_folders);
}

struct Activation {
    Variables variables = {}; ///< all but PATH
    std::string path = {};    ///< goes before the PATH that there was

    /// `env` is the recipe's.
    static Activation of(const std::string& root, bool has_nvcc, Variables env) {
        const auto own_path = env.extract("PATH");
        env.emplace("GPUENV_PREFIX", root);
        if (has_nvcc) {
            env.insert({{"CUDA_HOME", root}, {"CUDA_PATH", root}});
        }
        return {env, root + "/bin" + (own_path && !own_path.mapped().empty() ? ":" + own_path.mapped() : "")};
    }

    /// `chosen` are what the user sets for one run. They win, and a PATH among them replaces that of
    /// `before`.
    [[nodiscard]] Variables applied_to(const Variables& before, Variables chosen = {}) const {
        chosen.insert(variables.begin(), variables.end());
        chosen.insert(before.begin(), before.end());
        chosen["PATH"] = path + ":" + (chosen["PATH"].empty() ? "/usr/bin:/bin" : chosen["PATH"]);
        return chosen;
    }
};

constexpr const char* nvcc_file = "bin/nvcc";

} // namespace gpuenv::common
