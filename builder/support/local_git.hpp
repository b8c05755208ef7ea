#pragma once

#include "common/process.hpp"

namespace gpuenv {

/// Asks git about a user's folder. The file-system monitor that the repository's settings name is not
/// started, since a job in the sandbox can write those settings.
inline Finished run_git(const fs::path& folder, const Strings& arguments, const Variables& caller) {
    Strings command{"git", "-c", "core.fsmonitor="};
    append(command, arguments);
    return run_to_end({command, caller, folder});
}

/// What it prints; empty when it fails.
inline std::string ask_git(const fs::path& folder, const Strings& arguments, const Variables& caller) {
    const auto finished = run_git(folder, arguments, caller);
    return finished.status == 0 ? finished.output : "";
}

} // namespace gpuenv
