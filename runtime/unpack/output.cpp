#include "unpack/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace gpuenv::unpack {

Failure disk_failure(const std::string& action, const fs::path& path) {
    const int cause = errno;
    return {Failure::transfer, "cannot " + action + " " + path.string() + ": " + std::strerror(cause),
            cause == ENOSPC || cause == EDQUOT ? "make room, or name a folder on a larger disk"
                                               : "name a folder on a local disk that you may write to"};
}

Handle::Handle(fs::path path, int flags, unsigned mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
    if (descriptor_ < 0) {
        throw disk_failure("open", path_);
    }
}

Handle::~Handle() {
    ::close(descriptor_);
}

void Handle::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const auto written = ::write(descriptor_, bytes.data(), bytes.size());
        if (written < 0) {
            throw disk_failure("write", path_);
        }
        bytes.remove_prefix(written);
    }
}

void write_file(const fs::path& path, std::string_view bytes) {
    Handle(path, O_WRONLY | O_CREAT | O_TRUNC, 0644).write(bytes);
}

std::string read_file(const fs::path& path) {
    auto text = probe::read_file(path);
    if (!text) {
        throw disk_failure("read", path);
    }
    return std::move(*text);
}

} // namespace gpuenv::unpack
