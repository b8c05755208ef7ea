// The libraries and programs of macOS. Only the load commands are read, for the oldest system that they
// state.
#pragma once

#include "binary/facts.hpp"

namespace gpuenv::macho {

/// What Linux calls the processors of the file that begins with these bytes; none for any other kind of file.
Strings cpus_of(std::string_view start);

/// Of the file's part for this processor. Nothing when it has none, or is damaged.
std::optional<binary::Facts> inspect(const fs::path& path, std::string_view cpu);

} // namespace gpuenv::macho
