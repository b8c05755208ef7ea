// A pack is a shell script, then the unpacker, then the environment's layers in zstd. The script checks
// and starts the unpacker, and tells it where the layers are. runtime/unpack/ holds both.
#pragma once

#include "image/layer_cache.hpp"
#include "prefix/item.hpp"

namespace gpuenv::image {

/// What generated files name as their root, until the unpacker puts its folder there.
inline const std::string pack_placeholder = "/gpuenv-pack-placeholder";

/// .gpuenv/relocate.tsv: how the unpacker must change each file that names the root.
prefix::Item relocation_list(const std::vector<prefix::Item>& items);

Written write_pack(const std::vector<Packed>& layers, const fs::path& unpacker, const fs::path& file);

} // namespace gpuenv::image
