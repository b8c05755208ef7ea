#pragma once

#include "probe/text.hpp"

namespace gpuenv::probe {

/// DT_SONAME of a 64-bit ELF file; empty when it has none, and nothing when the file is not one. A mapping
/// shows a library's real name (libz.so.1.2.13), while plans speak of sonames (libz.so.1).
std::optional<std::string> read_soname(const fs::path& path);

} // namespace gpuenv::probe
