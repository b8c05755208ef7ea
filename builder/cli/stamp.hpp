#pragma once

#include "cli/command.hpp"
#include "driver/build.hpp"

namespace gpuenv::cli {

// PREFIX/.gpuenv/stamp holds a build's report under a digest of all that the build depended on, so that
// building again with nothing changed costs one comparison.

/// The earlier report, if building would only repeat it.
std::optional<Report> stamped_report(const driver::Workspace& workspace, const driver::BuildRequest& request);
void stamp(const driver::Workspace& workspace, const driver::BuildRequest& request, const Report& report);

} // namespace gpuenv::cli
