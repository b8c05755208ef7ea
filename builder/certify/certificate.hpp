#pragma once

#include "common/certificate.hpp"
#include "common/error.hpp"
#include "common/process.hpp"
#include "support/dotted.hpp"

namespace gpuenv::certify {

using probe::Check;
using probe::Level;
using probe::parse_level;
using probe::Status;

/// Of the probe's answer, only the parts that the builder acts on are read.
struct Certificate : probe::Certificate {
    std::string text; ///< as the probe wrote it; empty when the probe gave no answer
};

/// The command that has a prefix's own probe answer in JSON.
Strings probe_command(const fs::path& prefix, std::optional<Level> level);

/// In the output of the probe or of `gpuenv --json`, which a log may have put other lines around.
std::optional<Certificate> find_certificate(const std::string& text);

/// A probe that crashed or could not start gives a failed certificate that says so.
Certificate run_probe(const Launch& launch);

} // namespace gpuenv::certify
