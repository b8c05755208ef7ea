#pragma once

#include "prefix/item.hpp"

namespace gpuenv::prefix {

constexpr std::string_view inventory_file = ".gpuenv/files.tsv";

/// `modified` is in nanoseconds, or 0 where times are not kept. Files in gpuenv's own folder get no line.
std::string inventory_line(const Item& item, std::uint64_t size, std::int64_t modified);

/// Writes .gpuenv/files.tsv for `items` as they now lie below `folder`. The probe compares with it.
void write_inventory(const std::vector<Item>& items, const fs::path& folder);

} // namespace gpuenv::prefix
