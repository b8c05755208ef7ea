#pragma once

#include "common/files.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuenv::probe {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

/// The pieces between any of the `separators`, without the empty ones.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& pieces, std::string_view separator);
std::string trim(std::string_view text);
/// The last `count` lines that are not blank.
std::string last_lines(std::string_view text, std::size_t count);
/// What follows the first `marker`, if there is one.
std::optional<std::string> after(std::string_view text, std::string_view marker);
/// The whole text as a decimal number, if it is one.
std::optional<long long> parse_integer(std::string_view text);
/// Whether `name` matches one of the shell-style `patterns`.
bool matches_any(const Strings& patterns, const std::string& name);
using common::read_file;

} // namespace gpuenv::probe
