#pragma once

#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// A text file's contents with conda's placeholder, or a wheel's `#!python`, replaced.
std::string relocate_text(std::string_view text, const sources::Placement& placement,
                          const Location& location);

/// Replaces the placeholder in each C string of a file, padding with NULs so that nothing moves.
void relocate_binary(const fs::path& file, const std::string& placeholder, const std::string& root);

} // namespace gpuenv::prefix
