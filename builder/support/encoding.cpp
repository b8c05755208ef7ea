#include "support/encoding.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

#include <fmt/format.h>

namespace gpuenv {
namespace {

std::string from_utf16(std::string_view bytes, bool big_endian) {
    const auto unit = [&](std::size_t at) -> char32_t {
        return static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
               static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
    };
    std::string text;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        char32_t point = unit(at);
        if (point >= 0xD800 && point < 0xDC00 && at + 3 < bytes.size()) {
            at += 2;
            point = 0x10000 + ((point & 0x3FF) << 10) + (unit(at) & 0x3FF);
        }
        append_utf8(text, point);
    }
    return text;
}

} // namespace

void refuse_typography(std::string_view text) {
    struct Kind {
        Strings marks;
        std::string_view name;
        std::string_view plain;
    };
    static const std::vector<Kind> kinds{{{"“", "”", "‘", "’", "„"}, "curly quotes", "straight quotes (\")"},
                                         {{"–", "—", "‑", "−"}, "a typographic dash", "hyphens (-)"},
                                         {{"\u00a0", "\u202f"}, "a non-breaking space", "an ordinary space"},
                                         {{"\u200b", "\ufeff"}, "an invisible character", "nothing there"}};
    for (const auto& [marks, name, plain] : kinds) {
        if (std::ranges::any_of(marks, [&](const std::string& mark) { return contains(text, mark); })) {
            throw syntax_error(fmt::format("this text holds {}", name),
                               fmt::format("retype it with {}", plain));
        }
    }
}

void append_utf8(std::string& text, char32_t code_point) {
    if (code_point < 0x80) {
        text += static_cast<char>(code_point);
        return;
    }
    const int trailing = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
    text += static_cast<char>(0xFF80 >> trailing | code_point >> (6 * trailing));
    for (int i = trailing - 1; i >= 0; --i) {
        text += static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3F));
    }
}

std::string decode_text(std::string_view bytes) {
    const bool big = bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == '\0');
    const bool little = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0');
    auto text = big || little ? from_utf16(bytes, big) : std::string(bytes);
    if (text.starts_with("\xEF\xBB\xBF")) {
        text.erase(0, 3);
    }
    return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

} // namespace gpuenv
