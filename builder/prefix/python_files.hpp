#pragma once

#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// Adds what installing Python packages generates: their entry points and, for each wheel,
/// INSTALLER and a RECORD that is true of the files in `items`.
void add_installer_files(const link::Environment& environment, const Location& location,
                         std::vector<Item>& items);

std::string entry_point_script(const sources::EntryPoint& point, const Location& location);

} // namespace gpuenv::prefix
