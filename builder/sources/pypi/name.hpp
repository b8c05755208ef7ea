#pragma once

#include "common/text.hpp"

namespace gpuenv::pypi {

constexpr bool is_name_char(char c) {
    return is_alnum(c) || c == '-' || c == '_' || c == '.';
}

/// A project's or an extra's name as PEP 503 compares it: `Foo_.Bar` is `foo-bar`.
inline std::string normal_name(std::string_view name) {
    std::string result;
    for (const char c : lower(name)) {
        if (c != '-' && c != '_' && c != '.') {
            result += c;
        } else if (!result.ends_with('-')) {
            result += '-';
        }
    }
    return result;
}

} // namespace gpuenv::pypi
