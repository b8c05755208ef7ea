#pragma once

#include <stdexcept>
#include <string>

// This folder serves the builder, the probe and the unpacker, so it uses the standard library alone.
namespace gpuenv::common {

struct Failure : std::runtime_error {
    /// The exit statuses, which are gpuenv's.
    enum Status { input = 2, transfer = 3 };

    Failure(Status given_status, const std::string& message, std::string given_hint)
        : std::runtime_error(message), status(given_status), hint(std::move(given_hint)) {}

    Status status;
    std::string hint;
};

} // namespace gpuenv::common
