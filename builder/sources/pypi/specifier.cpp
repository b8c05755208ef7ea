#include "sources/pypi/specifier.hpp"

#include "common/error.hpp"
#include "support/scanner.hpp"

#include <array>

namespace gpuenv::pypi {
namespace {

/// In the order of Specifier::Op, longer symbols before their prefixes.
constexpr std::array<std::string_view, 8> symbols{"===", "~=", "==", "!=", "<=", ">=", "<", ">"};

bool shares_prefix(const Version& candidate, const Version& prefix, std::size_t length) {
    for (std::size_t i = 0; i < length; ++i) {
        if ((i < candidate.release().size() ? candidate.release()[i] : 0) != prefix.release()[i]) {
            return false;
        }
    }
    return candidate.epoch() == prefix.epoch();
}

std::string repaired(std::string_view op, std::string version) {
    std::erase_if(version, [](char c) { return c == '\'' || c == '"'; });
    const bool equality = op == "==" || op == "!=";
    if (const auto star = version.find('*'); star != std::string::npos) {
        version.replace(star, std::string::npos, equality ? ".*" : "");
    }
    version = replace_all(version, "..", ".");
    if (!equality) {
        version = cut(version, "+").first;
    }
    if (version.ends_with('.')) {
        version.pop_back();
    }
    return std::string(op.empty() ? "==" : op) + version;
}

} // namespace

std::optional<Specifier> Specifier::try_parse(std::string_view text) {
    text = trim(text);
    const auto* symbol = std::ranges::find_if(symbols, [&](auto known) { return text.starts_with(known); });
    if (symbol == symbols.end()) {
        return std::nullopt;
    }
    Specifier clause;
    clause.op_ = static_cast<Op>(symbol - symbols.begin());
    auto version = trim(text.substr(symbol->size()));
    clause.text_ = version;
    if (version.empty() ||
        std::ranges::any_of(version, [](char c) { return is_space(c) || c == ';' || c == ')'; })) {
        return std::nullopt;
    }

    const bool equality = clause.op_ == Op::equal || clause.op_ == Op::not_equal;
    clause.wildcard_ = equality && version.ends_with(".*");
    if (clause.wildcard_) {
        version.remove_suffix(2);
    }
    clause.version_ = Version::try_parse(version);
    if (clause.op_ == Op::identical) {
        return clause;
    }
    if (!clause.version_ || (clause.wildcard_ && *clause.version_ != clause.version_->base()) ||
        (!equality && !clause.version_->local().empty()) ||
        (clause.op_ == Op::compatible && clause.version_->release().size() < 2)) {
        return std::nullopt;
    }
    return clause;
}

bool Specifier::equals(const Version& candidate) const {
    if (wildcard_) {
        return shares_prefix(candidate, *version_, version_->release().size());
    }
    return (version_->local().empty() ? candidate.without_local() : candidate) == *version_;
}

bool Specifier::contains(const Version& candidate) const {
    switch (op_) {
    case Op::identical:
        return candidate.str() == lower(text_);
    case Op::compatible:
        return candidate >= *version_ && shares_prefix(candidate, *version_, version_->release().size() - 1);
    case Op::equal:
        return equals(candidate);
    case Op::not_equal:
        return !equals(candidate);
    case Op::at_most:
        return candidate.without_local() <= *version_;
    case Op::at_least:
        return candidate >= *version_;
    case Op::less:
        return candidate < (version_->is_prerelease() ? *version_ : version_->first_prerelease());
    case Op::greater:
        break;
    }
    const bool its_post_release = candidate.is_postrelease() && candidate.before_post() == *version_;
    return candidate.without_local() > *version_ && !its_post_release;
}

std::string Specifier::str() const {
    return std::string(symbols.at(static_cast<std::size_t>(op_))) + text_;
}

Specifiers Specifiers::parse(std::string_view text) {
    Specifiers result;
    for (const auto& part : split(text, ',')) {
        if (trim(part).empty()) {
            continue;
        }
        auto clause = Specifier::try_parse(part);
        if (!clause) {
            throw syntax_error(fmt::format("`{}` is not a version constraint", trim(part)),
                               "constraints look like ==2.5.1, >=2.1,<3 or ==2.*");
        }
        result.clauses_.push_back(std::move(*clause));
    }
    return result;
}

Specifiers Specifiers::parse_published(std::string_view text) {
    Strings clauses;
    for (Scanner scanner(text); !scanner.done();) {
        scanner.take_while([](char c) { return c == ',' || is_space(c); });
        const auto op = scanner.take_while([](char c) { return gpuenv::contains("<>=!~", {&c, 1}); });
        scanner.skip_spaces();
        std::string version;
        // `!` ends an epoch, and also starts `!=`.
        while (version += scanner.take_until("<>=!~, \t"), scanner.peek(1) != '=' && scanner.accept("!")) {
            version += '!';
        }
        if (const auto clause = std::string(op) + version; !clause.empty()) {
            clauses.push_back(Specifier::try_parse(clause) ? clause : repaired(op, version));
        } else {
            scanner.accept(scanner.rest().substr(0, 1));
        }
    }
    return parse(join(clauses, ","));
}

bool Specifiers::contains(const Version& candidate) const {
    return std::ranges::all_of(clauses_, [&](const auto& clause) { return clause.contains(candidate); });
}

bool Specifiers::names_prerelease() const {
    return std::ranges::any_of(clauses_, [](const auto& clause) {
        return clause.op() != Specifier::Op::not_equal && clause.version() &&
               clause.version()->is_prerelease();
    });
}

std::optional<Version> Specifiers::exact() const {
    const auto found = std::ranges::find_if(clauses_, &Specifier::is_exact);
    return found == clauses_.end() ? std::nullopt : found->version();
}

Specifiers Specifiers::without_upper_bounds() const {
    Specifiers result = *this;
    std::erase_if(result.clauses_, [](const auto& clause) {
        return clause.op() == Specifier::Op::less || clause.op() == Specifier::Op::at_most;
    });
    return result;
}

std::string Specifiers::str() const {
    auto parts = mapped(clauses_, [](const auto& clause) { return clause.str(); });
    return join(parts, ",");
}

} // namespace gpuenv::pypi
