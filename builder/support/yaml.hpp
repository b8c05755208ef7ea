#pragma once

#include "common/error.hpp"
#include "common/text.hpp"

#include <memory>
#include <optional>

namespace gpuenv {

/// A node of a YAML file that knows where it stands, so that every complaint gives file, line and
/// column. Scalars stay the text that was typed: an unquoted 3.10 is "3.10".
class Yaml {
public:
    /// Refuses duplicate keys, several documents, and files past the limits in docs/recipe.md.
    static Yaml parse(std::string_view bytes, const std::string& file, Code code);

    /// A TOML document as the same kind of tree, with its keys in the file's order.
    static Yaml parse_toml(std::string_view bytes, const std::string& file, Code code);

    bool is_null() const { return kind_ == Kind::null; }
    bool is_map() const { return kind_ == Kind::map; }
    bool is_scalar() const { return kind_ == Kind::scalar; }

    const std::string& text() const;
    bool flag() const;
    /// The items of a list. A single value reads as a list of one, and no value as an empty list.
    std::vector<Yaml> items() const;
    Strings texts() const;
    /// The values of a map, in the file's order; each knows its key.
    const std::vector<Yaml>& entries() const;
    const std::string& key() const { return key_; }

    /// Refuses any other key, offering the nearest one.
    void allow_keys(const Strings& keys) const;
    /// The value of `key`; a null node when it is absent.
    const Yaml& operator[](std::string_view key) const;
    const Yaml& require(std::string_view key) const;
    /// The text, which must be one of `choices`, in any letter case.
    std::string choice(const Strings& choices) const;
    std::string text_or(const std::string& fallback) const { return is_null() ? fallback : text(); }

    /// `parser(text())`, with this node's position added to a syntax error.
    template <class Parser>
    auto as(Parser parser) const {
        const auto& value = text();
        try {
            return parser(value);
        } catch (const Error& failure) {
            throw error(failure.what(), failure.hint());
        }
    }

    template <class Parser>
    auto maybe(Parser parser) const {
        return is_null() ? std::nullopt : std::optional(as(parser));
    }

    /// Both start at 1.
    struct Position {
        int line = 1;
        int column = 1;
    };
    Position position() const { return position_; }
    Position key_position() const { return key_position_; }
    /// "recipe.yaml:4"
    std::string where() const;
    Error error(const std::string& message, std::string hint = {}) const;
    Error key_error(const std::string& message, std::string hint = {}) const;

private:
    friend class YamlBuilder;
    enum class Kind { null, scalar, list, map };
    struct Origin {
        std::string file;
        Code code = Code::none;
    };

    Error error_at(Position position, const std::string& message, std::string hint) const;
    Error wrong_kind(std::string_view expected) const;

    Kind kind_ = Kind::null;
    std::string key_;
    std::string text_;
    std::vector<Yaml> children_;
    std::shared_ptr<const Origin> origin_;
    Position position_;
    Position key_position_;
};

} // namespace gpuenv
