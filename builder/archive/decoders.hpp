// The two compressions that libarchive would decode on one thread.
#pragma once

#include "support/stream.hpp"

#include <memory>

namespace gpuenv::archive {

/// Each block's CRC is checked, but not the one over all blocks: the archive's SHA-256 covers their order.
std::unique_ptr<Stream> decode_bzip2(StreamReader& input);

/// On several threads where the file allows: its blocks must state their sizes, as those of `xz -T` do.
std::unique_ptr<Stream> decode_xz(StreamReader& input);

} // namespace gpuenv::archive
