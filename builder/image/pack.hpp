// A pack is a shell script, then the unpacker, then the environment's layers in zstd. The script checks
// and starts the unpacker, and tells it where the layers are. runtime/unpack/ holds both.
#pragma once

#include "image/layer_cache.hpp"
#include "image/unmodified.hpp"

namespace gpuenv::image {

/// What generated files name as their root, until the unpacker puts its folder there.
inline const std::string pack_placeholder = "/gpuenv-pack-placeholder";

/// .gpuenv/relocate.tsv: how the unpacker must change NVIDIA's files, and each file that names the root.
prefix::Item relocation_list(const std::vector<prefix::Item>& items, const UnmodifiedFiles& unmodified);

/// With a `part_size`, the bytes past that go to FILE.2, FILE.3 and so on. The digest is that of them all.
Written write_pack(const std::vector<Packed>& layers, platform::Platform platform, const fs::path& unpacker,
                   const fs::path& file, std::uint64_t part_size);

/// What POSIX's cksum prints: that is the one checksum program that every host has.
std::string cksum(std::string bytes);

/// The script with each `@name@` replaced, padded to `pack_header_size` so that it can state where it ends.
std::string pack_header(std::string_view script, platform::Platform platform,
                        std::map<std::string, std::string> values);
constexpr std::size_t pack_header_size = 8192;

} // namespace gpuenv::image
