// The record marks a folder as gpuenv's, and holds what is needed to use it without its recipe.
#pragma once

#include "common/inventory.hpp"
#include "common/process.hpp"
#include "recipe/recipe.hpp"

namespace gpuenv::prefix {

using common::record_file;

struct Record {
    std::string name;
    std::string root;
    std::string lock;          ///< "sha256:" and the digest of the lock's text
    std::string settings;      ///< the same, of the recipe's keys that shape a prefix but not its pins
    std::string recipe_folder; ///< relative to the prefix
    Variables env;
    Strings cuda_patterns;
    Strings driver_patterns;
    recipe::SandboxChoice sandbox = {};
    bool spare = false;      ///< it stands in for the default prefix, and goes when that is free again
    std::string recipe = {}; ///< the digest of its spec
    recipe::Selection selection = {};
    Strings editable = {}; ///< the folders whose code it uses where that lies
};

/// Whether gpuenv made this folder.
bool is_prefix(const fs::path& folder);
/// Whether the prefix is at the path that it was made for.
bool is_in_place(const fs::path& folder, const Record& record);
/// Refuses one that is not, or that is unfinished.
void require_in_place(const fs::path& folder, const Record& record);

std::string to_text(const recipe::SandboxChoice& sandbox);
std::string to_text(const Record& record);
/// Refuses a folder that gpuenv did not make.
Record read_record(const fs::path& folder);
/// Refuses the prefix of a later release. One whose record is damaged passes, so that a build can replace it.
void refuse_newer(const fs::path& folder);

} // namespace gpuenv::prefix
