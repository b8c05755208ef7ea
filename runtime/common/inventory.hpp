// .gpuenv/files.tsv lists what gpuenv put in a prefix. Sizes and times are compared rather than hashes: the
// aim is to notice a later `pip install` or an edit without reading gigabytes, not to catch tampering.
#pragma once

#include "common/files.hpp"

#include <sys/stat.h>

#include <map>

namespace gpuenv::common {

constexpr std::string_view own_folder = ".gpuenv";
constexpr std::string_view inventory_file = ".gpuenv/files.tsv";
/// It marks a folder as a prefix of gpuenv's.
constexpr std::string_view record_file = ".gpuenv/prefix.json";
/// It holds the path that the prefix works at.
constexpr std::string_view root_file = ".gpuenv/root";

struct InventoryEntry {
    bool is_link = false;
    long long size = 0;
    long long modified = 0; ///< in nanoseconds; 0 where times are not kept
    std::string package = {};

    [[nodiscard]] bool has_size_of(const struct stat& status) const;
    [[nodiscard]] bool has_time_of(const struct stat& status) const;
    [[nodiscard]] bool describes(const fs::path& file) const;
};

using Inventory = std::map<std::string, InventoryEntry, std::less<>>;

/// Nothing when the prefix has none. Throws for a malformed one.
std::optional<Inventory> read_inventory(const fs::path& prefix);

/// Files that tell git and backup programs to pass a folder over, by name. They are in no inventory, since
/// they go when the user's own files come.
extern const std::map<std::string, std::string, std::less<>> disposable_marks;
/// Unless the folder has a file of that name. One that cannot be written is done without.
void write_mark(const fs::path& folder, const std::string& name);
bool has_mark(const fs::path& folder, const std::string& name);

/// The path that the prefix was made for, when it has been moved or copied from there.
std::optional<std::string> moved_from(const fs::path& prefix);

} // namespace gpuenv::common
