#include "support/encoding.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <array>

namespace gpuenv {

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

std::string decode_text(std::string_view bytes, std::string_view file) {
    std::string text(bytes);
    if (bytes.starts_with("\xFE\xFF") || bytes.starts_with("\xFF\xFE")) {
        const std::unique_ptr<void, int (*)(iconv_t)> converter(::iconv_open("UTF-8", "UTF-16"),
                                                                ::iconv_close);
        std::string decoded(2 * text.size(), '\0');
        std::array<char*, 2> at{text.data(), decoded.data()};
        std::array left{text.size(), decoded.size()};
        if (::iconv(converter.get(), at.data(), left.data(), &at[1], &left[1]) == SIZE_MAX) {
            throw syntax_error(fmt::format("{} is marked as UTF-16, and is not", file), "save it as UTF-8");
        }
        text = decoded.substr(0, decoded.size() - left[1]);
    }
    if (text.starts_with("\xEF\xBB\xBF")) {
        text.erase(0, 3);
    }
    return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

} // namespace gpuenv
