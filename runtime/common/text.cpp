#include "common/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <map>

namespace gpuenv {
namespace {

/// Edits between two words, a swap of neighbours counting as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
    for (std::size_t i = 0; i <= a.size(); ++i) {
        for (std::size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[a.size()][b.size()];
}

} // namespace

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && is_space(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z') {
            c = static_cast<char>(c - 'A' + 'a');
        }
    }
    return result;
}

Strings split(std::string_view text, char separator) {
    Strings fields;
    for (;;) {
        const auto end = text.find(separator);
        fields.emplace_back(text.substr(0, end));
        if (end == std::string_view::npos) {
            return fields;
        }
        text.remove_prefix(end + 1);
    }
}

Strings words(std::string_view text, std::string_view separators) {
    Strings fields;
    for (auto at = text.find_first_not_of(separators); at != std::string_view::npos;) {
        const auto end = text.find_first_of(separators, at);
        fields.emplace_back(text.substr(at, end - at));
        at = text.find_first_not_of(separators, end);
    }
    return fields;
}

std::optional<std::string> after(std::string_view text, std::string_view marker) {
    return contains(text, marker) ? std::optional<std::string>(cut(text, marker).second) : std::nullopt;
}

std::string last_lines(std::string_view text, std::size_t count) {
    auto lines = words(text, "\r\n");
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
    lines.erase(lines.begin(), lines.end() - std::min(count, lines.size()));
    return std::string(trim(join(lines, "\n")));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (auto at = text.find(from); !from.empty() && at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::string shell_quote(std::string_view text) {
    return "'" + replace_all(text, "'", R"('"'"')") + "'";
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator) {
    const auto at = text.find(separator);
    if (at == std::string_view::npos) {
        return {text, {}};
    }
    return {text.substr(0, at), text.substr(at + separator.size())};
}

std::string join(const Strings& items, std::string_view separator) {
    return fmt::format("{}", fmt::join(items, separator));
}

std::string prose_list(const Strings& items, std::string_view conjunction, std::size_t most) {
    if (items.size() < 2) {
        return join(items, "");
    }
    const Strings head(items.begin(), items.begin() + std::min(most, items.size() - 1));
    const auto rest = items.size() - head.size();
    return fmt::format("{} {} {}", join(head, ", "), conjunction,
                       rest == 1 ? items.back() : fmt::format("{} more", rest));
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc{} || end != text.data() + text.size()) {
        return std::nullopt;
    }
    return value;
}

bool glob_matches(std::string_view pattern, std::string_view text) {
    std::size_t p = 0;
    std::size_t t = 0;
    std::size_t star = std::string_view::npos;
    std::size_t resume = 0;
    while (t < text.size()) {
        if (p < pattern.size() && pattern[p] == '*') {
            star = p++;
            resume = t;
        } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
            ++p;
            ++t;
        } else if (star != std::string_view::npos) {
            p = star + 1;
            t = ++resume;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

bool any_glob_matches(const Strings& patterns, std::string_view text) {
    return std::ranges::any_of(patterns, [&](const auto& pattern) { return glob_matches(pattern, text); });
}

std::optional<std::string> nearest(std::string_view word, const Strings& choices) {
    std::optional<std::string> best;
    std::size_t best_distance = word.size() / 3 + 2;
    for (const auto& choice : choices) {
        if (word.size() > choice.size() + best_distance) {
            continue;
        }
        if (const auto distance = edit_distance(lower(word), lower(choice)); distance < best_distance) {
            best = choice;
            best_distance = distance;
        }
    }
    return best;
}

std::string format_bytes(std::uint64_t bytes) {
    if (bytes < 1000) {
        return fmt::format("{} B", bytes);
    }
    auto value = static_cast<double>(bytes) / 1000;
    std::string_view units = "kMGTPE";
    for (; value >= 999.5; units.remove_prefix(1)) {
        value /= 1000;
    }
    return fmt::format("{:.{}f} {}B", value, value < 9.95 ? 1 : 0, units.front());
}

std::string abridge(const std::string& text, std::size_t width) {
    std::size_t end = std::min({text.find('\n'), text.size(), width});
    if (end == text.size()) {
        return text;
    }
    while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) {
        --end; // Stay out of the middle of a UTF-8 sequence.
    }
    return text.substr(0, end) + "...";
}

std::string table(const std::vector<Strings>& rows) {
    std::map<std::size_t, std::size_t> widths;
    for (const auto& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], row[i].size());
        }
    }
    std::string text;
    for (const auto& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            text += i + 1 < row.size() ? fmt::format("{:{}}  ", row[i], widths[i]) : row[i] + "\n";
        }
    }
    return text;
}

std::string shell_word(const std::string& text) {
    const auto is_plain = [](char c) { return is_alnum(c) || contains("/._-+=", {&c, 1}); };
    return std::all_of(text.begin(), text.end(), is_plain) ? text : shell_quote(text);
}

std::string double_quote(std::string_view text) {
    std::string result = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') {
            result.append({'\\', c});
        } else if (static_cast<unsigned char>(c) < 0x20 || c == 0x7f) {
            result += fmt::format("\\u{:04x}", static_cast<int>(c));
        } else {
            result += c;
        }
    }
    return result + "\"";
}

} // namespace gpuenv
