#pragma once

#include "common/activation.hpp"
#include "sandbox/host.hpp"
#include "sandbox/project.hpp"

namespace gpuenv::sandbox {

struct Bind {
    fs::path source;
    fs::path target;
    bool writable = true;
    fs::path spelling = target; ///< the target as the user wrote it, before links were followed
};

struct Request {
    Bind prefix; ///< the source differs from the target for a staged one
    fs::path folder;
    Variables caller;
    LibraryNames names;
    common::Activation activation = {};
    Project project = {};
    Variables variables = {}; ///< set inside, over the activation and the few that are kept of the caller's
    std::vector<Bind> binds = {};
    std::vector<fs::path> files = {}; ///< that settings name, shown read-only
    bool network = true;
    bool devices = true;
    fs::path bytecode = {}; ///< a folder that takes what Python cannot write into the prefix
    fs::path home = "/tmp"; ///< $HOME; any other is the host's folder of that name, where there is one
};

} // namespace gpuenv::sandbox
