// Which files a check's processes mapped. The probe's own children send their /proc/self/maps as they finish.
// A user's command, a subprocess and a child that crashed send nothing, so the loader is asked for a log too.
#pragma once

#include "common/files.hpp"
#include "probe/plan.hpp"

#include <set>

namespace gpuenv::probe {

/// The libraries of one program, with symlinks resolved.
struct ProgramFiles {
    std::set<fs::path> loaded;
    /// Mapped by a dlopen that then failed, as when a host's library lacks a symbol.
    std::set<fs::path> rejected;
};

/// The files with executable pages among these lines of a maps file.
std::set<fs::path> executable_files(const Strings& maps);

/// The first of TMPDIR, /tmp and /dev/shm that can be written to.
std::optional<fs::path> temporary_parent(const Variables& environment);

/// A temporary folder for glibc's LD_DEBUG output, a file a process.
class LoaderLog {
public:
    /// Turns logging on in `environment`, unless no folder is writable or the user is logging already.
    explicit LoaderLog(Variables& environment);
    LoaderLog(const LoaderLog&) = delete;
    LoaderLog& operator=(const LoaderLog&) = delete;
    ~LoaderLog();

    [[nodiscard]] std::vector<ProgramFiles> programs() const;

private:
    fs::path folder_;
};

/// DT_SONAME of a 64-bit ELF file; empty when it has none, and nothing when the file is not one. A mapping
/// shows a library's real name (libz.so.1.2.13), while plans speak of sonames (libz.so.1).
std::optional<std::string> read_soname(const fs::path& path);

} // namespace gpuenv::probe
