#pragma once

#include "common/process.hpp"
#include "fetch/mirrors.hpp"
#include "support/files.hpp"

namespace gpuenv::pybuild {

struct Checkout {
    fs::path folder;
    std::string commit;
};

struct GitRequest {
    std::string url;    ///< `git+URL[@REVISION]`, with any credentials and variables
    std::string commit; ///< a locked one, which overrules the revision
    fs::path cache;
    Variables caller;
    bool offline = false;
    fetch::Mirrors mirrors = {};
};

/// Clones with the user's own git and its credentials, submodules too, into CACHE/git/v1/COMMIT.
Checkout check_out(const GitRequest& request);

} // namespace gpuenv::pybuild
