#pragma once

#include "common/failure.hpp"
#include "probe/text.hpp"

namespace gpuenv::unpack {

namespace fs = std::filesystem;
using probe::Strings;

using common::Failure;

/// Explained from `errno`.
Failure disk_failure(const std::string& action, const fs::path& path);

/// An open file or folder.
class Handle {
public:
    Handle(fs::path path, int flags, unsigned mode = 0);
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle();

    int descriptor() const { return descriptor_; }
    void write(std::string_view bytes) const;

private:
    fs::path path_;
    int descriptor_;
};

/// An existing file keeps its mode.
void write_file(const fs::path& path, std::string_view bytes);
std::string read_file(const fs::path& path);

} // namespace gpuenv::unpack
