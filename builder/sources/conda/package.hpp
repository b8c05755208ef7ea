#pragma once

#include "sources/source.hpp"

namespace gpuenv::conda {

/// Unpacks a .conda or .tar.bz2 file.
void unpack_package(const std::string& file, Stream& archive, archive::TreeWriter& tree);

/// Everything outside info/, with its placeholders marked and noarch Python moved into place.
sources::Layout package_layout(const sources::Unpacked& unpacked, const sources::Scheme& scheme);

} // namespace gpuenv::conda
