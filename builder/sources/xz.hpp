#pragma once

#include "support/stream.hpp"

#include <memory>

namespace gpuenv::sources {

/// On several threads where the file allows: its blocks must state their sizes, as those of `xz -T` do.
std::unique_ptr<Stream> decode_xz(StreamReader& input);

} // namespace gpuenv::sources
