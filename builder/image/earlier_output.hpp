#pragma once

#include "support/files.hpp"

namespace gpuenv::image {

enum class OutputKind { image, layer, pack };

/// Refuses a path that holds anything but an empty file or gpuenv's earlier output of that kind. With
/// `force`, any regular file will do.
void claim_file(const fs::path& file, OutputKind kind, bool force);

bool is_own_manifest(std::string_view text);

/// The index.json of an image's archive that gpuenv wrote; empty for any other file.
std::string index_of_own_archive(const fs::path& file);

} // namespace gpuenv::image
