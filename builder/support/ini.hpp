#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuenv {

/// Section, then key, then value.
using Ini = std::map<std::string, std::map<std::string, std::string>>;

/// Reads the dialect of Python's configparser, as in pip.conf and entry_points.txt. A key ends at
/// the first of `delimiters`. Lines that mean nothing are passed over.
Ini parse_ini(std::string_view text, std::string_view delimiters);

} // namespace gpuenv
