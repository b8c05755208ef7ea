#include "support/yaml.hpp"

#include "support/encoding.hpp"
#include "support/yaml_nodes.hpp"

#include <yaml-cpp/exceptions.h>

#include <set>

namespace gpuenv {
namespace {

constexpr std::size_t max_bytes = 8 << 20;
constexpr std::size_t max_nodes = 200'000; // aliases are counted each time they are used
constexpr int max_depth = 32;

} // namespace

/// Copies the parser's nodes into plain values, each use of an alias apart.
class YamlBuilder {
public:
    YamlBuilder(std::string text, const std::string& file, Code code) : text_(std::move(text)) {
        blank_.origin_ = std::make_shared<Yaml::Origin>(Yaml::Origin{file, code});
    }

    Yaml build() {
        if (text_.size() > max_bytes) {
            throw blank_.error(
                fmt::format("the file is larger than the limit of {}", format_bytes(max_bytes)));
        }
        // yaml-cpp queues a whole [...] before it reports a value, so they are counted first. Each has such a
        // mark.
        if (std::cmp_greater(
                std::ranges::count_if(text_, [](char c) { return contains(",:-?[{\n", {&c, 1}); }),
                max_nodes)) {
            throw too_much(blank_);
        }
        refuse_tab_indents();
        try {
            auto [nodes, documents] = read_yaml_nodes(text_);
            std::erase_if(documents, [](const YamlNode* root) { return root->kind == YamlNode::Kind::null; });
            if (documents.size() > 1) {
                throw blank_.error_at(position(documents[1]->mark), "a second YAML document starts here",
                                      "remove the `---` line above it");
            }
            return documents.empty() ? blank_ : convert(*documents.front(), {}, 0);
        } catch (const YAML::Exception& failure) {
            refuse_pasted_marks();
            throw blank_.error_at(position(failure.mark), "this is not valid YAML: " + failure.msg,
                                  "check the indentation; quote a value that starts with a symbol, and "
                                  "inside [...] one that holds a comma or a bracket");
        }
    }

    Yaml build_from_toml() {
        return convert(*read_toml_nodes(text_, blank_.origin_->file).documents.front(), {}, 0);
    }

private:
    static Yaml::Position position(const YAML::Mark& mark) {
        return {std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1};
    }

    static Error too_much(const Yaml& at) {
        return at.error(
            fmt::format("the file passes the limit of {} values, {} levels or {}, counting aliases",
                        max_nodes, max_depth, format_bytes(2 * max_bytes)),
            "check that this is the file that you meant");
    }

    void refuse_tab_indents() const {
        int number = 0;
        for (const auto& line : split(text_, '\n')) {
            ++number;
            const auto start = line.find_first_not_of(" \t");
            if (const auto tab = line.find('\t');
                start != std::string::npos && tab < start && line[start] != '#') {
                throw blank_.error_at({number, static_cast<int>(tab) + 1}, "this line is indented with a tab",
                                      "YAML allows only spaces there");
            }
        }
    }

    /// The likely cause of a syntax error in text that was pasted from a web page.
    void refuse_pasted_marks() const {
        int number = 0;
        for (const auto& line : split(text_, '\n')) {
            ++number;
            if (line.starts_with("```")) {
                throw blank_.error_at({number, 1}, "this is a Markdown code fence", "remove the ``` lines");
            }
            if (const auto at = line.find("\u00a0"); at < line.find('#')) {
                throw blank_.error_at({number, static_cast<int>(at) + 1}, "this is a non-breaking space",
                                      "retype it as an ordinary one");
            }
        }
    }

    static void refuse_pasted_typography(const Yaml& scalar) {
        for (const std::string_view quote : {"“", "”", "‘", "’"}) {
            if (scalar.text_.starts_with(quote)) {
                throw scalar.error(fmt::format("{} is in curly quotes", scalar.text_),
                                   "use straight quotes (\")");
            }
        }
        if (contains(scalar.text_, "\u00a0")) {
            throw scalar.error("this text holds a non-breaking space", "retype it with ordinary spaces");
        }
    }

    Yaml convert(const YamlNode& node, const std::string& key, int depth) {
        Yaml result = blank_;
        result.key_ = key;
        result.position_ = result.key_position_ = position(node.mark);
        bytes_ += key.size() + node.tag.size() + node.text.size();
        if (++nodes_ > max_nodes || depth > max_depth || bytes_ > 2 * max_bytes) {
            throw too_much(result);
        }
        // The system would read a path, a command or a variable only as far as that.
        if (has(node.text, '\0')) {
            throw result.error("this text holds a NUL character", "remove it");
        }
        // YAML takes an unquoted `!=2.0` for a tag, and nothing here has tags.
        if (node.tag.starts_with("!=")) {
            result.kind_ = Yaml::Kind::scalar;
            result.text_ = node.tag + node.text;
        } else if (node.kind == YamlNode::Kind::scalar) {
            result.kind_ = Yaml::Kind::scalar;
            result.text_ = node.text;
            if (node.tag == "?") {
                refuse_pasted_typography(result);
            }
        } else if (node.kind == YamlNode::Kind::list) {
            result.kind_ = Yaml::Kind::list;
            for (const auto* item : node.children) {
                result.children_.push_back(convert(*item, key, depth + 1));
            }
        } else if (node.kind == YamlNode::Kind::map) {
            result.kind_ = Yaml::Kind::map;
            add_entries(result, node, depth + 1);
        }
        return result;
    }

    void add_entries(Yaml& map, const YamlNode& node, int depth) {
        std::set<std::string> seen;
        for (std::size_t i = 0; i + 1 < node.children.size(); i += 2) {
            const auto key = convert(*node.children[i], {}, depth);
            if (!seen.insert(key.text()).second) {
                throw key.error(fmt::format("duplicate key `{}`; it is first given on line {}", key.text(),
                                            map[key.text()].key_position_.line),
                                "keep one, or merge the two");
            }
            auto& value = map.children_.emplace_back(convert(*node.children[i + 1], key.text(), depth));
            value.key_position_ = key.position_;
            if (value.is_null()) {
                value.position_ = key.position_;
            }
        }
    }

    std::string text_;
    Yaml blank_;
    std::size_t nodes_ = 0;
    std::size_t bytes_ = 0;
};

Yaml Yaml::parse(std::string_view bytes, const std::string& file, Code code) {
    return YamlBuilder(decode_text(bytes, file), file, code).build();
}

Yaml Yaml::parse_toml(std::string_view bytes, const std::string& file, Code code) {
    return YamlBuilder(decode_text(bytes, file), file, code).build_from_toml();
}

const std::string& Yaml::text() const {
    if (kind_ != Kind::scalar) {
        throw wrong_kind("a single value");
    }
    return text_;
}

bool Yaml::flag() const {
    return !is_null() && choice({"true", "false"}) == "true";
}

std::vector<Yaml> Yaml::items() const {
    if (kind_ == Kind::list) {
        return children_;
    }
    return is_null() ? std::vector<Yaml>{} : std::vector{*this};
}

Strings Yaml::texts() const {
    return mapped(items(), [](const auto& item) { return item.text(); });
}

const std::vector<Yaml>& Yaml::entries() const {
    if (!is_map() && !is_null()) {
        throw wrong_kind("`key: value` pairs");
    }
    return children_;
}

void Yaml::allow_keys(const Strings& keys) const {
    for (const auto& entry : entries()) {
        if (has(keys, entry.key_)) {
            continue;
        }
        const auto meant = nearest(entry.key_, keys);
        throw entry.key_error(fmt::format("unknown key `{}`", entry.key_),
                              meant ? fmt::format("did you mean `{}`?", *meant)
                                    : "the keys here are " + join(keys, ", "));
    }
}

const Yaml& Yaml::operator[](std::string_view key) const {
    static const Yaml absent;
    const auto found = std::ranges::find(entries(), key, &Yaml::key_);
    return found == children_.end() ? absent : *found;
}

const Yaml& Yaml::require(std::string_view key) const {
    const auto& value = (*this)[key];
    if (value.is_null()) {
        throw error(fmt::format("`{}` is missing here", key));
    }
    return value;
}

std::string Yaml::choice(const Strings& choices) const {
    auto value = lower(text());
    if (has(choices, value)) {
        return value;
    }
    const auto meant = nearest(value, choices);
    throw error(
        fmt::format("`{}` must be {}, not `{}`", key_, prose_list(choices, "or", choices.size()), text_),
        meant ? fmt::format("did you mean `{}`?", *meant) : "");
}

std::string Yaml::where() const {
    return origin_ ? fmt::format("{}:{}", origin_->file, position_.line) : "";
}

Error Yaml::error(const std::string& message, std::string hint) const {
    return error_at(position_, message, std::move(hint));
}

Error Yaml::key_error(const std::string& message, std::string hint) const {
    return error_at(key_position_, message, std::move(hint));
}

Error Yaml::error_at(Position position, const std::string& message, std::string hint) const {
    if (!origin_) {
        return syntax_error(message, std::move(hint));
    }
    return {Fault::input,
            {{Severity::error, origin_->code,
              fmt::format("{}:{}:{}: {}", origin_->file, position.line, position.column, message),
              origin_->file, std::move(hint)}}};
}

Error Yaml::wrong_kind(std::string_view expected) const {
    const auto found = kind_ == Kind::scalar ? fmt::format("`{}`", text_)
                       : kind_ == Kind::list ? "a list"
                       : is_map()            ? "`key: value` pairs"
                                             : "nothing";
    return error(fmt::format("expected {}{}, but found {}", expected,
                             key_.empty() ? "" : fmt::format(" for `{}`", key_), found),
                 is_map() ? "quote a value that holds a colon and a space"
                 : kind_ == Kind::scalar && contains(text_, ":") ? "put a space after the colon"
                 : is_null() ? "YAML reads a bare `~` or `null` as nothing: put it in quotes"
                             : "");
}

} // namespace gpuenv
