#pragma once

#include "common/certificate.hpp"
#include "common/files.hpp"

#include <chrono>

namespace gpuenv::probe {

struct Options {
    std::optional<Level> certify;
    std::optional<fs::path> prefix;
    std::optional<fs::path> output;
    /// A framework's first JIT compile on a cold network disk takes minutes.
    std::chrono::seconds timeout{300};
    std::string only; ///< the name of the one check to make
    Strings carried;  ///< the checks that an earlier certificate settles
    bool cache_bytecode = false;
    bool one_gpu = false;
    bool system = false;
    bool json = false;
    bool skip_files = false;
    bool help = false;
};

/// Throws `bad-arguments`.
Options parse_options(const Strings& arguments);
std::string_view usage();

} // namespace gpuenv::probe
