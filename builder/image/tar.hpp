// POSIX tar, with pax records for what ustar cannot hold. libarchive could write it, but its headers
// differ between its releases, and they are part of a layer's digest.
#pragma once

#include "image/compress.hpp"
#include "image/entry.hpp"
#include "support/timestamp.hpp"

namespace gpuenv::image {

/// The latest time that a header can hold, in the year 2242.
constexpr Timestamp latest_time = 077777777777;

/// Writes the entries in the order of their paths, with the folders that they imply, all at `time`.
void write_tar(const std::vector<Entry>& entries, Timestamp time, Compressor& output);

} // namespace gpuenv::image
