#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gpuenv::common {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

/// Whether anything, a dangling link included, is at `path`.
bool path_exists(const fs::path& path);
/// A folder, and not a link to one.
bool is_real_folder(const fs::path& path);
/// Nothing when the file cannot be opened.
std::optional<std::string> read_file(const fs::path& path);
/// The names in a folder, sorted; none when it cannot be read.
Strings names_in(const fs::path& folder);
/// The text as it stands between the quotes of a JSON string.
std::string json_escape(std::string_view text);

} // namespace gpuenv::common
