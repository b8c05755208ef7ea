#pragma once

#include "cli/command.hpp"
#include "driver/build.hpp"

namespace gpuenv::cli {

// PREFIX/.gpuenv/stamp holds a build's report under a digest of all that the build depended on, so that
// building again with nothing changed costs one comparison.

class Stamp {
public:
    Stamp(const driver::Workspace& workspace, const driver::BuildRequest& request, bool rebuild)
        : workspace_(workspace), request_(request), rebuild_(rebuild) {}

    /// The earlier report, if building would only repeat it. After a wait, that of the build which was waited
    /// for will do, whichever node of a job array it ran on.
    std::optional<Report> earlier_report(const fs::path& prefix);
    void write(const fs::path& prefix, const Report& report) const;

private:
    std::string key_of(const fs::path& prefix) const;
    std::string host() const;

    const driver::Workspace& workspace_;
    const driver::BuildRequest& request_;
    bool rebuild_;
    std::map<fs::path, std::string> first_seen_; ///< the build that each place had before any wait
};

} // namespace gpuenv::cli
