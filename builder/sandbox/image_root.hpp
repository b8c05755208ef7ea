#pragma once

#include "common/process.hpp"

namespace gpuenv::sandbox {

/// A sandbox that has an image's files and none of the host's, in which a command is root.
class ImageRoot {
public:
    struct Request {
        fs::path root;
        std::function<fs::path(const std::string&)> locate; ///< the host's path of one inside
        std::string read_only;                              ///< a folder inside, which need not exist
        fs::path temporary;                                 ///< becomes /tmp
        std::string working_folder;
        bool network;
        Variables caller;
    };

    /// Makes its mount points in the root. Refuses a host that cannot have such a sandbox.
    explicit ImageRoot(const Request& request);

    Finished run(const Strings& command, Variables variables) const;

private:
    Strings bubblewrap_;
    Variables proxies_;
};

} // namespace gpuenv::sandbox
