#pragma once

#include "common/process.hpp"
#include "recipe/recipe.hpp"

namespace gpuenv::recipe {

/// By its name: `*.txt` or `*.in`.
bool is_requirements_file(const fs::path& file);

/// Adds what a file in pip's format says, and the files that it includes. `${NAME}` is taken from
/// `variables`.
void read_requirements(const fs::path& file, const Variables& variables, Recipe& recipe);
/// For lines that stand inside another kind of file.
void parse_requirements(std::string_view text, const fs::path& file, const Variables& variables,
                        Recipe& recipe);

/// A PEP 508 requirement, or as pip allows, a path or address alone, perhaps after `-e`. The name is then
/// empty unless the address tells it.
pypi::Requirement parse_wanted(std::string_view text);

/// The file or folder that a requirement's `url` names; nothing for one elsewhere, or in git.
std::optional<fs::path> local_path(const std::string& url, const fs::path& folder);
/// The one spelling of a folder by which Setup::editable knows it.
fs::path editable_folder(const fs::path& path);
/// A value after the `#` of an address, such as "subdirectory".
std::string fragment_value(std::string_view url, std::string_view key);
/// The file's name, for an address or path of a wheel or a source archive; else empty.
std::string archive_name(std::string_view url);

/// The repository and the revision, which may be empty, of `git+URL[@REVISION]`.
std::pair<std::string, std::string> split_revision(const std::string& url);

} // namespace gpuenv::recipe
