#pragma once

#include "support/files.hpp"

#include <functional>

namespace gpuenv::archive {

struct ZipMember {
    std::string path;
    std::string bytes = {}; ///< for one without a `source`
    fs::path source = {};
};

/// Hands `output` a zip file of the members, in their order and dated 1980.
void write_zip(const std::vector<ZipMember>& members, const std::function<void(std::string_view)>& output);

std::string zip_of(const std::vector<ZipMember>& members);

} // namespace gpuenv::archive
