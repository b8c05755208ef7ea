#include "sources/pypi/version.hpp"

#include "common/error.hpp"
#include "support/scanner.hpp"

#include <tuple>

namespace gpuenv::pypi {
namespace {

constexpr std::string_view separators = "-_.";

std::optional<std::uint64_t> number(Scanner& scanner) {
    return parse_number(scanner.take_while(is_digit));
}

/// One of `labels` with its number, each optionally after a separator. Consumes nothing otherwise.
std::optional<std::pair<char, std::uint64_t>> labelled(Scanner& scanner,
                                                       std::initializer_list<std::string_view> labels) {
    auto ahead = scanner;
    ahead.accept_one_of(separators);
    for (const auto label : labels) {
        if (!ahead.accept(label)) {
            continue;
        }
        ahead.accept_one_of(separators);
        const auto value = is_digit(ahead.peek()) ? number(ahead) : 0;
        if (!value) {
            break;
        }
        scanner = ahead;
        return std::pair(label.front(), *value);
    }
    return std::nullopt;
}

bool is_numeric(std::string_view part) {
    return std::ranges::all_of(part, is_digit);
}

std::optional<std::string> normal_local(Scanner& scanner) {
    Strings parts;
    do {
        auto part = scanner.take_while(is_alnum);
        if (part.empty()) {
            return std::nullopt;
        }
        if (is_numeric(part)) {
            part.remove_prefix(std::min(part.find_first_not_of('0'), part.size() - 1));
        }
        parts.emplace_back(part);
    } while (scanner.accept_one_of(separators));
    return join(parts, ".");
}

/// Numbers sort after words, and among themselves by length first.
auto local_key(const std::string& local) {
    std::vector<std::pair<std::size_t, std::string>> key;
    if (!local.empty()) {
        for (const auto& part : split(local, '.')) {
            key.emplace_back(is_numeric(part) ? part.size() : 0, part);
        }
    }
    return key;
}

} // namespace

std::optional<Version> Version::try_parse(std::string_view text) {
    const auto lowered = lower(trim(text));
    Scanner scanner(lowered);
    scanner.accept("v");
    Version version;
    auto part = number(scanner);
    if (part && scanner.accept("!")) {
        version.epoch_ = *part;
        part = number(scanner);
    }
    for (;;) {
        if (!part) {
            return std::nullopt;
        }
        version.release_.push_back(*part);
        if (!is_digit(scanner.peek(1)) || !scanner.accept(".")) {
            break;
        }
        part = number(scanner);
    }
    version.pre_ = labelled(scanner, {"alpha", "a", "beta", "b", "preview", "pre", "c", "rc"});
    if (version.pre_ && version.pre_->first > 'b') {
        version.pre_->first = 'r';
    }
    if (is_digit(scanner.peek(1)) && scanner.accept("-")) {
        if (version.post_ = number(scanner); !version.post_) {
            return std::nullopt;
        }
    } else if (const auto post = labelled(scanner, {"post", "rev", "r"})) {
        version.post_ = post->second;
    }
    if (const auto dev = labelled(scanner, {"dev"})) {
        version.dev_ = dev->second;
    }
    const auto local = scanner.accept("+") ? normal_local(scanner) : "";
    if (!local || !scanner.done()) {
        return std::nullopt;
    }
    version.local_ = *local;
    return version;
}

Version Version::parse(std::string_view text) {
    if (auto version = try_parse(text)) {
        return *version;
    }
    throw syntax_error(fmt::format("`{}` is not a version", text),
                       "versions look like 2.5.1, 2.2.0rc1 or 2.5.1+cu118");
}

std::string Version::str() const {
    std::string text = epoch_ != 0 ? fmt::format("{}!", epoch_) : "";
    for (std::size_t i = 0; i < release_.size(); ++i) {
        text += (i == 0 ? "" : ".") + std::to_string(release_[i]);
    }
    if (pre_) {
        text += fmt::format("{}{}{}", pre_->first, pre_->first == 'r' ? "c" : "", pre_->second);
    }
    if (post_) {
        text += fmt::format(".post{}", *post_);
    }
    if (dev_) {
        text += fmt::format(".dev{}", *dev_);
    }
    return local_.empty() ? text : text + "+" + local_;
}

Version Version::without_local() const {
    auto version = *this;
    version.local_.clear();
    return version;
}

Version Version::before_post() const {
    auto version = without_local();
    version.post_ = version.dev_ = std::nullopt;
    return version;
}

Version Version::base() const {
    auto version = before_post();
    version.pre_.reset();
    return version;
}

Version Version::first_prerelease() const {
    auto version = without_local();
    version.dev_ = 0;
    return version;
}

std::strong_ordering Version::operator<=>(const Version& other) const {
    if (epoch_ != other.epoch_) {
        return epoch_ <=> other.epoch_;
    }
    for (std::size_t i = 0; i < std::max(release_.size(), other.release_.size()); ++i) {
        const auto mine = i < release_.size() ? release_[i] : 0;
        const auto theirs = i < other.release_.size() ? other.release_[i] : 0;
        if (mine != theirs) {
            return mine <=> theirs;
        }
    }
    // 1.0.dev0 < 1.0a0 < 1.0rc0 < 1.0 < 1.0.post0.dev0 < 1.0.post0
    const auto suffix = [](const Version& v) {
        const char phase = v.dev_ && !v.post_ ? '\0' : 'z';
        return std::tuple(v.pre_.value_or(std::pair<char, std::uint64_t>(phase, 0)), v.post_, !v.dev_,
                          v.dev_);
    };
    if (const auto order = suffix(*this) <=> suffix(other); std::is_neq(order) || local_ == other.local_) {
        return order;
    }
    return local_key(local_) <=> local_key(other.local_);
}

} // namespace gpuenv::pypi
