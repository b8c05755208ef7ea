// Zip files, read front to back while they download. libarchive can do that too, but it inflates
// with zlib and never looks at the central directory, which alone holds the file modes and must
// agree with the local headers: otherwise two installers would see two different wheels.
#pragma once

#include "support/stream.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace gpuenv::archive {

struct ZipEntry {
    std::string name;
    std::uint16_t flags = 0;
    std::uint16_t method = 0;
    std::uint32_t crc = 0;
    std::uint64_t compressed_size = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0; ///< of the local header
    bool zip64 = false;
    unsigned mode = 0; ///< from the central directory

    bool is_folder() const { return name.ends_with('/'); }
    bool is_executable() const { return (mode & 0111) != 0; }
};

/// Hands each file's contents to `visit`, and returns the central directory once it has been
/// found to agree with what was read.
std::vector<ZipEntry> stream_zip(Stream& zip,
                                 const std::function<void(const std::string& name, Stream& contents)>& visit);

using ReadRange = std::function<std::string(std::uint64_t offset, std::uint64_t count)>;

/// Reads the first file whose name is `wanted`, by way of the central directory, which `entries` then gets.
std::optional<std::string> read_zip_member(std::uint64_t zip_size, const ReadRange& read,
                                           const std::function<bool(std::string_view)>& wanted,
                                           std::uint64_t limit, std::vector<ZipEntry>* entries = nullptr);

} // namespace gpuenv::archive
