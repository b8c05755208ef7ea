// What the sandbox must know of this machine: where its driver is, and where its own CUDA is.
#pragma once

#include "common/process.hpp"

namespace gpuenv::sandbox {

/// Patterns of file names.
struct LibraryNames {
    Strings cuda;
    Strings driver;
};

struct Host {
    /// Where the caller's programs find libcuda.so.1. Empty when there is none, or when the loader
    /// finds it in the base system unaided.
    fs::path driver_folder;
    std::vector<fs::path> driver_files; ///< those of `driver_folder`, and nvidia-smi
    std::vector<fs::path> devices;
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
