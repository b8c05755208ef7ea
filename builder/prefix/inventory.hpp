#pragma once

#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// Writes .gpuenv/files.tsv for `items` as they now lie below `folder`. The probe compares with it.
void write_inventory(const std::vector<Item>& items, const fs::path& folder);

} // namespace gpuenv::prefix
