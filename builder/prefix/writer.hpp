#pragma once

#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// Writes `items` below `folder`, which need not be where they will be used. Files of the store are
/// cloned, else hard-linked, else copied; one that changes on the way is always a file of its own.
void write_items(const std::vector<Item>& items, const Location& location, const fs::path& folder);

} // namespace gpuenv::prefix
