#pragma once

#include "support/files.hpp"

#include <vector>

namespace gpuenv::prefix {

/// The right to change what is at a base and beside it, which one process has at a time. The lock is a file
/// beside the prefix, so that builds with different caches, or on different nodes, see it too.
class Turn {
public:
    /// Waits for it.
    Turn(const fs::path& base, const std::function<void()>& on_wait);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    /// Also removes the base and the folders above it, where they are new and empty.
    ~Turn();

    static bool is_taken(const fs::path& base);

private:
    fs::path path_;
    std::vector<fs::path> absent_;
    std::optional<File> lock_;
};

} // namespace gpuenv::prefix
