#pragma once

#include <cstdint>
#include <string_view>

namespace gpuenv {

/// CRC-32 as zip and gzip have it. It finds accidents, not attacks.
std::uint32_t crc_of(std::uint32_t so_far, std::string_view bytes);

/// Follows a file's CRC through writes in place, without reading the rest of it.
struct RunningCrc {
    std::uint32_t value;
    std::uint64_t size;

    /// `before` is what `bytes` replace; it is shorter where the file grows.
    void overwrite(std::uint64_t offset, std::string_view before, std::string_view bytes);
};

} // namespace gpuenv
