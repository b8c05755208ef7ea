#pragma once

#include "support/json.hpp"

namespace gpuenv {

/// Dates and times become strings. `file` names the text in the error for one that is not TOML.
Json parse_toml(std::string_view text, const std::string& file);

} // namespace gpuenv
