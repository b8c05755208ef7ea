#pragma once

#include "sources/tree_writer.hpp"

#include <functional>

namespace gpuenv::sources {

/// Unpacks a tar file, compressed with bzip2, xz, zstd or gzip, leaving out what `keep` rejects.
/// Devices and pipes are refused; of the mode, only "executable" survives.
void unpack_tar(Stream& archive, TreeWriter& tree,
                const std::function<bool(const std::string& path)>& keep = {});

/// Hands the contents of one compressed file to `read`.
void decompress(Stream& compressed, const std::function<void(Stream&)>& read);

} // namespace gpuenv::sources
