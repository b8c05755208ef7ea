// Changes one list in a file that people keep by hand, and leaves every other byte alone. The libraries that
// read YAML and TOML drop comments, so they only say where the list is, and confirm each result.
#pragma once

#include "support/yaml.hpp"

namespace gpuenv::project {

class ListEditor {
public:
    enum class Syntax { yaml, toml, lines };

    /// `keys` lead to the list, which need not exist yet. `text` is decoded.
    ListEditor(std::string text, Syntax syntax, Strings keys, std::string file);

    const std::string& text() const { return text_; }
    /// What is no text, such as a table in an array, is empty.
    Strings values() const;
    void insert(std::size_t index, const std::string& value);
    void replace(std::size_t index, const std::string& value);
    void erase(std::size_t index);

private:
    struct Item {
        std::size_t begin;
        std::size_t end;
        std::string value;
    };
    struct List {
        std::vector<Item> items = {};
        std::optional<std::size_t> bracket = {}; ///< where one that is written as [...] opens
    };

    Yaml parse() const;
    std::size_t offset_of(Yaml::Position position) const;
    std::size_t line_start(std::size_t offset) const;
    std::size_t next_line(std::size_t offset) const;
    std::size_t above_comments(std::size_t offset) const;
    std::string margin_of(const Item& item) const;
    std::size_t end_of_value(std::size_t begin, std::string_view stops) const;
    List locate() const;
    List bracketed(std::size_t bracket, const Yaml& node) const;
    List lines() const;
    std::string spelled(const std::string& value, bool is_bracketed) const;
    void make_list(const std::string& value);
    void make_toml_list(const Yaml& table, std::size_t depth, const std::string& value);
    void insert_bracketed(const List& list, std::size_t index, const std::string& word);
    void confirm(const Strings& expected) const;

    std::string text_;
    Syntax syntax_;
    Strings keys_;
    std::string file_;
};

} // namespace gpuenv::project
