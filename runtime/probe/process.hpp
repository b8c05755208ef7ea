// Child processes with a time limit. Everything under test runs in one, since cuDNN aborts and drivers hang.
#pragma once

#include "probe/plan.hpp"

#include <chrono>

namespace gpuenv::probe {

/// Where a child tells the probe what happened, apart from whatever its libraries print.
inline constexpr int report_descriptor = 3;

struct Exit {
    int status = 0;
    int signal = 0;
    bool timed_out = false;
    /// The ends of the two streams.
    std::string output;
    std::string errors;
    std::string report;

    [[nodiscard]] bool succeeded() const { return status == 0 && signal == 0 && !timed_out; }
};

/// Runs a command in a session of its own, and ends whatever it leaves in its process group.
Exit run_process(const Launch& command, std::chrono::seconds limit);

/// Children are out of the terminal's reach, so its signals have to be turned into Interrupted.
void catch_interrupts();

void append_to_path(Variables& environment, const std::string& name, const std::string& folder);

} // namespace gpuenv::probe
