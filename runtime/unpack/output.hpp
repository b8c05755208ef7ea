#pragma once

#include "probe/text.hpp"

#include <stdexcept>

namespace gpuenv::unpack {

namespace fs = std::filesystem;
using probe::Strings;

struct Failure : std::runtime_error {
    /// The exit statuses, which are gpuenv's.
    enum Status { input = 2, transfer = 3 };

    Failure(Status given_status, const std::string& message, std::string given_hint)
        : std::runtime_error(message), status(given_status), hint(std::move(given_hint)) {}

    Status status;
    std::string hint;
};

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
/// The text as it stands between the quotes of a JSON string.
std::string json_escape(std::string_view text);

} // namespace gpuenv::unpack
