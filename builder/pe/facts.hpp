#pragma once

#include "binary/facts.hpp"

namespace gpuenv::pe {

/// Nothing for a file that Windows on this processor would not load, damaged ones included.
std::optional<binary::Facts> inspect(const fs::path& path, std::string_view cpu);

} // namespace gpuenv::pe
