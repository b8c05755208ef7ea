#pragma once

#include <string>
#include <string_view>

namespace gpuenv {

/// A text file as an editor saved it (UTF-8, or UTF-16 with a byte-order mark; any line ending) as
/// UTF-8 with "\n" line ends.
std::string decode_text(std::string_view bytes, std::string_view file = "a file");

/// Throws for what a word processor or a web page puts in place of a quote, a hyphen or a space.
void refuse_typography(std::string_view text);

void append_utf8(std::string& text, char32_t code_point);

} // namespace gpuenv
