#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuenv::conda {

/// A conda version: 1.1.dev1 < 1.1a1 < 1.1 == 1.1.0 < 1.1.post1.
class Version {
public:
    static std::optional<Version> try_parse(std::string_view text);
    static Version parse(std::string_view text);

    const std::string& str() const { return text_; }
    /// Whether `prefix.*` matches: 1.1.7 and 1.1a1 start with 1.1, and 1.10 does not.
    bool starts_with(const Version& prefix) const;
    /// `~=`: at least `floor`, and the same up to its last component.
    bool compatible_with(const Version& floor) const;
    bool is_prerelease() const;

    std::strong_ordering operator<=>(const Version& other) const;
    bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

    /// A run of digits or of letters. The order of the fields is their sort order.
    struct Atom {
        enum class Kind { dev, word, number, post } kind = Kind::number;
        std::uint64_t number = 0;
        std::string word = {};
        auto operator<=>(const Atom&) const = default;
    };
    using Component = std::vector<Atom>;

private:
    Version() = default;

    std::string text_;
    std::vector<Component> main_; ///< the epoch first
    std::vector<Component> local_;
};

} // namespace gpuenv::conda
