#pragma once

#include "probe/room.hpp"

namespace gpuenv::probe {

/// Decides whether level `gpu` is tried, on which GPUs, and whether it has been reached.
class GpuTrial {
public:
    /// Finds the driver. With `--one-gpu` it also takes that GPU, so that no earlier check touches another.
    GpuTrial(const Plan& plan, const Options& options, Runner& runner, Certificate& certificate);

    /// For after the checks of level `loaded`. Returns whether the environment has computed on a GPU.
    bool run();

private:
    void start();
    /// Why no GPU can be tried, if so.
    std::optional<std::string> obstacle();
    /// A failure when the level was asked for, and otherwise a note.
    void fall_short(Code code, const std::string& reason);

    const Plan& plan_;
    const Options& options_;
    Runner& runner_;
    Certificate& certificate_;
    Check driver_;
    bool started_ = false;
    GpuChoice gpus_;
};

} // namespace gpuenv::probe
