// The record marks a folder as gpuenv's, and holds what is needed to use it without its recipe.
#pragma once

#include "support/process.hpp"

namespace gpuenv::prefix {

constexpr const char* record_file = ".gpuenv/prefix.json";

struct Record {
    std::string name;
    std::string root;
    std::string lock;          ///< "sha256:" and the digest of the lock's text
    std::string settings;      ///< the same, of the recipe's keys that shape a prefix but not its pins
    std::string recipe_folder; ///< relative to the prefix
    Variables env;
    Strings cuda_patterns;
    Strings driver_patterns;
};

std::string to_text(const Record& record);
/// Refuses a folder that gpuenv did not make.
Record read_record(const fs::path& folder);
/// Refuses the prefix of a later release. One whose record is damaged passes, so that a build can replace it.
void refuse_newer(const fs::path& folder);

} // namespace gpuenv::prefix
