// What the sandbox must know of this machine: where its driver is, and where its own CUDA is.
#pragma once

#include "common/process.hpp"

#include <set>

namespace gpuenv::sandbox {

/// Patterns of file names.
struct LibraryNames {
    Strings cuda;
    Strings driver;
};

constexpr std::string_view driver_soname = "libcuda.so.1";
/// What `-lcuda` needs. Containers and some distributions lack it.
constexpr std::string_view driver_link_name = "libcuda.so";

struct Driver {
    fs::path folder;               ///< where the caller's programs find it; empty when there is none
    bool is_found_unaided = false; ///< by the loader, in the base system
    std::vector<fs::path> files;   ///< its libraries and programs
    /// The folders in which the loader's cache lists a driver. JIT compilers read that list.
    std::set<fs::path> listed_in;
};

struct Host {
    Driver driver;
    std::vector<fs::path> devices;
    std::vector<fs::path> services; ///< the sockets and pipes of the driver's daemons, MPS among them
    /// Files and folders within the base system that hold a CUDA toolkit.
    std::vector<fs::path> toolkit;
};

/// The folders that make up the base system. /usr/local is not part of it.
inline const Strings base_folders{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/sys"};

/// Empty for a path that leads nowhere.
fs::path real_path(const fs::path& path);
bool in_base_system(const fs::path& path);

Host survey_host(const Variables& caller, const LibraryNames& names);

} // namespace gpuenv::sandbox
