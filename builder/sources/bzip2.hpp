// Old CUDA comes as bzip2, which one thread decodes at some 30 MB/s. But its blocks are independent, and
// each opens with a 48-bit marker, at any bit. So the input is cut at the markers, and each block is given
// to libbz2 on a thread of its own, as a whole file of one block. A marker can also occur by chance inside
// a block; that block then fails, and is joined with the piece that follows.
#pragma once

#include "support/stream.hpp"

#include <memory>

namespace gpuenv::sources {

/// Each block's CRC is checked, but not the one over all blocks: the archive's SHA-256 covers their order.
std::unique_ptr<Stream> decode_bzip2(StreamReader& input);

} // namespace gpuenv::sources
