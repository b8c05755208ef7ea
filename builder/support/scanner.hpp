#pragma once

#include "common/text.hpp"

namespace gpuenv {

/// A cursor over text, for the small recursive-descent parsers.
class Scanner {
public:
    explicit Scanner(std::string_view text) : rest_(text) {}

    bool done() const { return rest_.empty(); }
    std::string_view rest() const { return rest_; }
    char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
    void skip_spaces() { take_while(is_space); }

    bool accept(std::string_view token) {
        if (!rest_.starts_with(token)) {
            return false;
        }
        rest_.remove_prefix(token.size());
        return true;
    }

    bool accept_one_of(std::string_view characters) {
        return !done() && characters.find(peek()) != std::string_view::npos && accept(rest_.substr(0, 1));
    }

    template <class Predicate>
    std::string_view take_while(Predicate keep) {
        const auto taken = rest_.substr(0, std::ranges::find_if_not(rest_, keep) - rest_.begin());
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::string_view take_until(std::string_view stops) {
        return take_while([&](char c) { return stops.find(c) == std::string_view::npos; });
    }

private:
    std::string_view rest_;
};

} // namespace gpuenv
