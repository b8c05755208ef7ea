// A pack for Windows is a zip file of the prefix, in which nothing names the place where it is unzipped.
#pragma once

#include "image/layer_cache.hpp"
#include "prefix/item.hpp"

namespace gpuenv::image {

/// Its first member, by which an earlier one is known.
constexpr std::string_view windows_pack_mark = ".gpuenv/lock";

/// Links become copies. Of files whose names differ only in case, the first is kept, with a finding.
Written write_windows_pack(const link::Environment& environment, const std::vector<prefix::Item>& items,
                           const fs::path& file, std::vector<Finding>& findings);

} // namespace gpuenv::image
