#include "cli/enter.hpp"

namespace gpuenv::cli {
namespace {

/// No start-up file is read: one that activates conda or adds a CUDA would undo the sandbox's work.
Report run(const Context& context) {
    if (path_exists("/bin/bash")) {
        return enter(context, {"/bin/bash", "--norc"}, {{"PS1", R"((${GPUENV_PREFIX##*/}) \w\$ )"}});
    }
    return enter(context, {"/bin/sh"}, {{"PS1", "(${GPUENV_PREFIX##*/}) $ "}});
}

} // namespace

Command shell_command() {
    return {"shell", "Start a shell in an environment's sandbox", "gpuenv shell recipe.yaml --gpus 0",
            sandbox_options(), run};
}

} // namespace gpuenv::cli
