#include "sources/conda/version.hpp"

#include "common/error.hpp"
#include "support/scanner.hpp"

namespace gpuenv::conda {
namespace {

using Atom = Version::Atom;
using Component = Version::Component;

bool read_components(std::string_view text, std::vector<Component>& components) {
    // A trailing underscore is a word of its own, so that OpenSSL's 1.0.1_ sorts before 1.0.1a.
    const bool underscore = text.ends_with('_');
    for (const auto& part :
         split(replace_all(text.substr(0, text.size() - (underscore ? 1 : 0)), "_", "."), '.')) {
        auto& component = components.emplace_back(is_digit(part[0]) ? 0 : 1);
        Scanner scanner(part);
        do {
            if (const auto word = scanner.take_while(is_alpha); !word.empty()) {
                component.push_back({word == "dev"    ? Atom::Kind::dev
                                     : word == "post" ? Atom::Kind::post
                                                      : Atom::Kind::word,
                                     0, std::string(word)});
            } else if (const auto number = parse_number(scanner.take_while(is_digit))) {
                component.push_back({Atom::Kind::number, *number});
            } else {
                return false;
            }
        } while (!scanner.done());
    }
    if (underscore) {
        components.back().push_back({Atom::Kind::word, 0, "_"});
    }
    return true;
}

template <class Item>
const Item& at_or_zero(const std::vector<Item>& items, std::size_t i) {
    static const Item zero{};
    return i < items.size() ? items[i] : zero;
}

std::strong_ordering compare(const Atom& a, const Atom& b) {
    return a <=> b;
}

/// The shorter side is padded with zeros.
template <class Item>
std::strong_ordering compare(const std::vector<Item>& a, const std::vector<Item>& b) {
    for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
        if (const auto order = compare(at_or_zero(a, i), at_or_zero(b, i)); std::is_neq(order)) {
            return order;
        }
    }
    return std::strong_ordering::equal;
}

bool has_prefix(const std::vector<Component>& whole, const std::vector<Component>& prefix) {
    const auto last = prefix.size() - 1;
    for (std::size_t i = 0; i < last; ++i) {
        if (std::is_neq(compare(at_or_zero(whole, i), prefix[i]))) {
            return false;
        }
    }
    for (std::size_t i = 0; i < prefix[last].size(); ++i) {
        const auto& mine = at_or_zero(at_or_zero(whole, last), i);
        const auto& wanted = prefix[last][i];
        const bool open_word = i + 1 == prefix[last].size() && !wanted.word.empty();
        if (open_word ? !mine.word.starts_with(wanted.word) : mine != wanted) {
            return false;
        }
    }
    return true;
}

} // namespace

std::optional<Version> Version::try_parse(std::string_view text) {
    Version version;
    version.text_ = trim(text);
    auto normal = lower(version.text_);
    if (!contains(normal, "_")) {
        normal = replace_all(normal, "-", "_");
    }
    const auto [epoch, rest] =
        contains(normal, "!") ? cut(normal, "!") : std::pair<std::string_view, std::string_view>("0", normal);
    const auto [main, local] = cut(rest, "+");
    if (!parse_number(epoch) || !read_components(epoch, version.main_) ||
        !read_components(main, version.main_) ||
        (contains(rest, "+") && !read_components(local, version.local_))) {
        return std::nullopt;
    }
    return version;
}

Version Version::parse(std::string_view text) {
    if (auto version = try_parse(text)) {
        return *version;
    }
    throw syntax_error(fmt::format("`{}` is not a conda version", text),
                       "match specs look like ffmpeg, ffmpeg=6.1 or \"ffmpeg >=6,<8\"");
}

bool Version::starts_with(const Version& prefix) const {
    if (prefix.local_.empty()) {
        return has_prefix(main_, prefix.main_);
    }
    return std::is_eq(compare(main_, prefix.main_)) && has_prefix(local_, prefix.local_);
}

bool Version::compatible_with(const Version& floor) const {
    return *this >= floor && has_prefix(main_, {floor.main_.begin(), floor.main_.end() - 1});
}

bool Version::is_prerelease() const {
    // A lone final letter is a patch level, as in tzdata 2024a and OpenSSL 1.1.1w.
    return std::ranges::any_of(main_, [](const Component& component) {
        return std::ranges::any_of(component, [&](const Atom& atom) {
            return atom.kind == Atom::Kind::dev ||
                   (atom.kind == Atom::Kind::word && &atom != &component.back());
        });
    });
}

std::strong_ordering Version::operator<=>(const Version& other) const {
    const auto order = compare(main_, other.main_);
    return std::is_neq(order) ? order : compare(local_, other.local_);
}

} // namespace gpuenv::conda
