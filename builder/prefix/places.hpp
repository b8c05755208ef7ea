// What lies beside a prefix. All of it is named after the `base`: the path that the user knows the prefix by.
#pragma once

#include "prefix/record.hpp"

namespace gpuenv::prefix {

/// NAME+2 and so on stand in for a default prefix while a job without a sandbox needs that to stay as it is.
/// Number 1 is the base.
fs::path place_of(const fs::path& base, unsigned number);
std::vector<fs::path> spares_of(const fs::path& base);
fs::path base_of(const fs::path& prefix, const Record& record);

/// A job's $HOME. gpuenv never removes it.
fs::path home_of(const fs::path& base);
/// It takes the user's files that a new prefix has no room for. gpuenv never removes it.
fs::path saved_of(const fs::path& base);
/// The start of the names of the folders in which its prefixes are built, and wait to be removed.
std::string work_stem(const fs::path& base);
fs::path turn_file(const fs::path& base);

} // namespace gpuenv::prefix
