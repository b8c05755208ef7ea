#pragma once

#include "support/dotted.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace gpuenv::certify {

enum class Level { linked, loaded, gpu };

inline const Strings level_names{"linked", "loaded", "gpu"};

std::string to_string(Level level);
std::optional<Level> parse_level(std::string_view name);

struct Check {
    Level level = Level::loaded;
    std::string kind;
    std::string name;
    std::string status; ///< "passed", "failed" or "not run"
    std::string code;
    std::string detail;
    std::optional<std::size_t> gpu;

    bool passed() const { return status == "passed"; }
    bool failed() const { return status == "failed"; }
};

struct Gpu {
    std::string name;
    std::string capability;
};

/// The parts of the probe's answer that the builder acts on. docs/probe.md describes all of it.
struct Certificate {
    std::string text; ///< as the probe wrote it; empty when the probe gave no answer
    bool ok = false;
    Level level = Level::linked;
    Dotted driver;
    std::vector<Gpu> gpus;
    std::vector<Check> checks;
    std::vector<Finding> findings;
};

/// The command that has a prefix's own probe answer in JSON.
Strings probe_command(const fs::path& prefix, std::optional<Level> level);

/// A probe that crashed or could not start gives a failed certificate that says so.
Certificate run_probe(const Launch& launch);

} // namespace gpuenv::certify
