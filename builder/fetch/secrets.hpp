// What an address may hold that no lock and no message repeats.
#pragma once

#include "common/process.hpp"

#include <string>
#include <string_view>

namespace gpuenv::fetch {

/// The names of the variables that are written `${NAME}` in the text.
Strings variables_in(std::string_view text);
/// Refuses a variable that is not set.
std::string expand(std::string_view text, const Variables& variables);

/// The same for only those whose value is a version or a build's label, such as 2.5.1 or cu124. No secret
/// looks like that, and such a value decides what is locked.
std::string expand_versions(std::string_view text, const Variables& variables);

// For text with an address in it that need not be a valid Url.

std::string_view credentials_in(std::string_view text);
/// The query with its `?`, if one of its parameters is named like a secret and has no variable for its value.
std::string_view secret_query_in(std::string_view text);
std::string without_credentials(std::string_view text);

} // namespace gpuenv::fetch
