#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuenv {

using Strings = std::vector<std::string>;

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
constexpr bool is_alpha(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool is_alnum(char c) {
    return is_digit(c) || is_alpha(c);
}
constexpr bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <class Item>
void add_once(std::vector<Item>& items, const Item& item) {
    if (!has(items, item)) {
        items.push_back(item);
    }
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
    items.insert(items.end(), more.begin(), more.end());
}

/// What `make` gives for each of the items.
template <class Result = std::string, class Range, class Make>
std::vector<Result> mapped(const Range& items, Make make) {
    std::vector<Result> results;
    results.reserve(std::size(items));
    for (const auto& item : items) {
        results.emplace_back(std::invoke(make, item));
    }
    return results;
}

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
/// Keeps empty fields, so that joining the result gives `text` back.
Strings split(std::string_view text, char separator);
/// The fields between runs of any of the `separators`.
Strings words(std::string_view text, std::string_view separators = " \t\n\v\f\r");
/// What follows the first `marker`, if there is one.
std::optional<std::string> after(std::string_view text, std::string_view marker);
/// The last `count` lines that are not blank.
std::string last_lines(std::string_view text, std::size_t count);
/// The text before and after the first `separator`; all of it and nothing when there is none.
std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator);
std::string join(const Strings& items, std::string_view separator);
/// "a, b and c", ending in "and 4 more" past `most` items.
std::string prose_list(const Strings& items, std::string_view conjunction = "and", std::size_t most = 8);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// The whole of `text` as a number, or nothing.
std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);
/// `*` matches any run of characters, slashes included, and `?` any one.
bool glob_matches(std::string_view pattern, std::string_view text);
bool any_glob_matches(const Strings& patterns, std::string_view text);
/// The choice that `word` is most likely a misspelling of.
std::optional<std::string> nearest(std::string_view word, const Strings& choices);
/// The first line, cut to about `width` bytes.
std::string abridge(const std::string& text, std::size_t width);
/// Columns, padded to their widest cell.
std::string table(const std::vector<Strings>& rows);
/// "1.2 GB", in powers of 1000.
std::string format_bytes(std::uint64_t bytes);
/// One word of a POSIX shell, always in single quotes.
std::string shell_quote(std::string_view text);
/// The same, quoted only where a shell needs it.
std::string shell_word(const std::string& text);
/// A double-quoted string that JSON, YAML and Python all read as `text`.
std::string double_quote(std::string_view text);

} // namespace gpuenv
