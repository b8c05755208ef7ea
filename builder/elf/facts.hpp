#pragma once

#include "binary/facts.hpp"
#include "elf/object.hpp"
#include "platform/platform.hpp"

namespace gpuenv::elf {

binary::RunPath run_path_of(const Object& object);

/// Nothing for a file that the loader on this processor would not take, damaged ones included.
std::optional<binary::Facts> inspect(const fs::path& path,
                                     std::string_view cpu = about(platform::native).cpu);

} // namespace gpuenv::elf
