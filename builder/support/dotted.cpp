#include "support/dotted.hpp"

#include "common/error.hpp"
#include "support/scanner.hpp"

namespace gpuenv {

Dotted Dotted::leading(std::string_view text) {
    Dotted result;
    Scanner scanner(text);
    do {
        const auto digits = scanner.take_while(is_digit);
        const auto number = parse_number(digits);
        if (!number || *number > UINT32_MAX) {
            break;
        }
        result.parts_.push_back(static_cast<std::uint32_t>(*number));
        result.text_ = text.substr(0, text.size() - scanner.rest().size());
    } while (scanner.accept("."));
    return result;
}

std::optional<Dotted> Dotted::try_parse(std::string_view text) {
    auto result = leading(text);
    if (result.empty() || result.text_ != text) {
        return std::nullopt;
    }
    return result;
}

Dotted Dotted::parse(std::string_view text) {
    if (auto result = try_parse(text)) {
        return *result;
    }
    throw syntax_error(fmt::format("`{}` is not a version number", text),
                       "write digits and dots, such as \"12.4\"");
}

Dotted Dotted::first(std::size_t count) const {
    Dotted result;
    result.parts_.assign(parts_.begin(), parts_.begin() + std::min(count, parts_.size()));
    return result;
}

std::string Dotted::str() const {
    if (!text_.empty()) {
        return text_;
    }
    auto numbers = mapped(parts_, [](const auto& part) { return std::to_string(part); });
    return join(numbers, ".");
}

std::strong_ordering Dotted::operator<=>(const Dotted& other) const {
    for (std::size_t i = 0; i < std::max(size(), other.size()); ++i) {
        if ((*this)[i] != other[i]) {
            return (*this)[i] <=> other[i];
        }
    }
    return std::strong_ordering::equal;
}

} // namespace gpuenv
