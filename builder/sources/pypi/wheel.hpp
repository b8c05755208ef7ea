#pragma once

#include "sources/source.hpp"

namespace gpuenv::pypi {

/// Whether a path inside a wheel is `NAME.dist-info/FILE`.
bool is_dist_info_file(std::string_view path, std::string_view file);

void unpack_wheel(Stream& archive, archive::TreeWriter& tree);

/// The installation scheme of the wheel specification. RECORD is left out, to be written anew.
sources::Layout wheel_layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                             const sources::Scheme& scheme);

} // namespace gpuenv::pypi
