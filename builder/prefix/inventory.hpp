#pragma once

#include "prefix/item.hpp"

namespace gpuenv::prefix {

using common::inventory_file;

/// Whether it lies in gpuenv's own folder.
bool is_own(const Item& item);
/// The package's name, as the inventory has it.
std::string_view owner_of(const Item& item);

/// `modified` is in nanoseconds, or 0 where times are not kept. Files in gpuenv's own folder get no line.
std::string inventory_line(const Item& item, std::uint64_t size, std::int64_t modified);

/// Writes .gpuenv/files.tsv for `items` as they now lie below `folder`. The probe compares with it.
/// Where they are an addition, `earlier` is the text of the inventory that they join.
void write_inventory(const std::vector<Item>& items, const fs::path& folder, std::string_view earlier = {});

/// Whether every file of the inventory is there. It is quick enough for the start of each job, since it
/// looks only into the folders that have changed since the build.
bool is_whole(const fs::path& prefix);

} // namespace gpuenv::prefix
