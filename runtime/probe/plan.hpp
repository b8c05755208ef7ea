// What to check. It is all data from the builder, so the probe knows no framework.
#pragma once

#include "common/process.hpp"

namespace gpuenv::probe {

struct PlannedImport {
    std::string module;
    std::string package;
    bool native = false;
};

struct PlannedLibrary {
    std::string name;
    std::string soname;
    fs::path path;
    std::string package;
    /// Whether its users reach it through the loader's search, where a host's copy can win.
    bool searched = false;

    [[nodiscard]] std::string target() const { return searched ? soname : path.string(); }
};

struct PlannedScript {
    std::string package;
    std::string python;
};

struct PlannedCompile {
    PlannedScript script;
    Strings gpus;          ///< architectures, such as "86"
    bool optional = false; ///< its failure is a warning
};

/// Names of one package that importing its top module does not reach.
struct PlannedNames {
    std::string package;
    Strings names;
};

/// All paths are absolute.
struct Plan {
    /// Free of symlinks, like the paths the kernel reports. Empty when the host itself is checked.
    fs::path prefix;
    std::string name;
    std::string lock;
    std::optional<fs::path> python;
    Variables env;
    std::vector<PlannedImport> imports;
    std::vector<PlannedLibrary> libraries;
    Strings provided;
    Strings cuda_patterns;
    Strings driver_patterns{"libcuda.so*", "libnvidia-*"};
    Strings driver_symbols; ///< the functions that the environment's binaries take from the driver
    std::vector<PlannedNames> compiled; ///< the top module, and then the extension modules
    std::vector<PlannedNames> lazy;
    std::vector<PlannedScript> first_uses;
    std::vector<PlannedScript> loaded_checks;
    std::vector<PlannedCompile> compile_checks;
    std::vector<PlannedScript> gpu_checks;
    Strings gpus; ///< the capabilities of the target's, such as "8.6"
    Strings code; ///< the project's scripts and folders, from the working folder
    Strings run;

    [[nodiscard]] bool contains(const fs::path& path) const {
        return !prefix.empty() && path.native().starts_with((prefix / "").native());
    }
};

/// Reads PREFIX/.gpuenv/probe.json. Throws `bad-plan`.
Plan read_plan(const fs::path& prefix);

/// A plan for the host's own CUDA libraries. Each is taken from the first place that has it: LD_LIBRARY_PATH,
/// the loader's cache, then the toolkit's folder.
Plan system_plan(const Variables& environment);

} // namespace gpuenv::probe
