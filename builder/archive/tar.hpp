#pragma once

#include "archive/tree_writer.hpp"

#include <functional>

namespace gpuenv::archive {

/// Unpacks a tar file, compressed with bzip2, xz, zstd or gzip, leaving out what `keep` rejects.
/// Devices and pipes are refused; of the mode, only "executable" survives.
void unpack_tar(Stream& archive, TreeWriter& tree,
                const std::function<bool(const std::string& path)>& keep = {});

struct TarMember {
    std::string path; ///< as the archive has it, so it may point anywhere
    std::string link; ///< a hard link's target is given as an absolute path
    bool is_folder = false;
    unsigned mode = 0;
    unsigned user = 0;
    unsigned group = 0;
};

/// Shows each member of a tar file, with its contents, and writes nothing.
void walk_tar(Stream& archive, const std::function<void(const TarMember&, Stream&)>& visit);

/// Hands the contents of one compressed file to `read`.
void decompress(Stream& compressed, const std::function<void(Stream&)>& read);

} // namespace gpuenv::archive
