#pragma once

#include <cstdint>
#include <string>

namespace gpuenv {

/// Where library code reports what it is doing. Calls come from any thread. The base class is silent.
class Progress {
public:
    virtual ~Progress() = default;

    /// A step of the build starts or has ended, such as "Resolved 31 packages".
    virtual void step(const std::string& /*text*/) {}
    /// Something that only `--verbose` shows, such as a retry.
    virtual void detail(const std::string& /*text*/) {}
    /// A download is queued. `size` is 0 when it is not known.
    virtual void download_queued(const std::string& /*file*/, std::uint64_t /*size*/) {}
    virtual void download_advanced(const std::string& /*file*/, std::uint64_t /*bytes_so_far*/) {}
    /// It was found on this machine, and nothing is downloaded for it.
    virtual void download_reused(const std::string& /*file*/, std::uint64_t /*size*/,
                                 const std::string& /*from*/) {}
    virtual void download_ended(const std::string& /*file*/, bool /*succeeded*/) {}
};

} // namespace gpuenv
