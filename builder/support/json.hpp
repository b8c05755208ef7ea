#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

namespace gpuenv {

/// Keys keep the order in which they were added.
using Json = nlohmann::ordered_json;

/// `what` names the document in the error for one that is not JSON.
Json parse_json(std::string_view text, std::string_view what);

/// Ends in a newline. Bytes that are not UTF-8 are replaced.
std::string to_text(const Json& json, bool indented = true);

/// The string at `key`; empty when it is absent or of another type.
std::string string_at(const Json& object, const char* key);

} // namespace gpuenv
