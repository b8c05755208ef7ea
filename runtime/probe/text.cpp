#include "probe/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>

namespace gpuenv::probe {

Strings split(std::string_view text, std::string_view separators) {
    Strings pieces;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of(separators), text.size());
        if (end > 0) {
            pieces.emplace_back(text.substr(0, end));
        }
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
    std::string text;
    for (const std::string& piece : pieces) {
        if (&piece != &pieces.front()) {
            text += separator;
        }
        text += piece;
    }
    return text;
}

std::string trim(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blank);
    if (first == std::string_view::npos) {
        return {};
    }
    return std::string(text.substr(first, text.find_last_not_of(blank) + 1 - first));
}

std::string last_lines(std::string_view text, std::size_t count) {
    Strings lines = split(text, "\r\n");
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
    lines.erase(lines.begin(), lines.end() - std::min(count, lines.size()));
    return trim(join(lines, "\n"));
}

std::optional<std::string> after(std::string_view text, std::string_view marker) {
    const std::size_t start = text.find(marker);
    if (start == std::string_view::npos) {
        return std::nullopt;
    }
    return std::string(text.substr(start + marker.size()));
}

std::optional<long long> parse_integer(std::string_view text) {
    long long value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) {
        return std::nullopt;
    }
    return value;
}

bool matches_any(const Strings& patterns, const std::string& name) {
    return std::ranges::any_of(
        patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

} // namespace gpuenv::probe
