#include "project/list_editor.hpp"

#include <fmt/format.h>

namespace gpuenv::project {
namespace {

constexpr auto npos = std::string::npos;

/// Inside [...], YAML ends an item at each comma, so `numpy>=1.24,<2` arrives as two.
bool continues(const std::string& value) {
    return value.find_first_of("<>=~!") == 0;
}

std::string toml_key(const std::string& key) {
    return contains(key, ".") ? double_quote(key) : key;
}

} // namespace

ListEditor::ListEditor(std::string text, Syntax syntax, Strings keys, std::string file)
    : text_(std::move(text)), syntax_(syntax), keys_(std::move(keys)), file_(std::move(file)) {
    text_ += text_.empty() || text_.ends_with('\n') ? "" : "\n";
}

Yaml ListEditor::parse() const {
    return (syntax_ == Syntax::toml ? Yaml::parse_toml : Yaml::parse)(text_, file_, Code::bad_recipe);
}

std::size_t ListEditor::offset_of(Yaml::Position position) const {
    std::size_t offset = 0;
    for (int line = 1; line < position.line; ++line) {
        offset = next_line(offset);
    }
    return offset + position.column - 1;
}

std::size_t ListEditor::line_start(std::size_t offset) const {
    return offset == 0 ? 0 : text_.rfind('\n', offset - 1) + 1;
}

std::size_t ListEditor::next_line(std::size_t offset) const {
    return std::min(text_.find('\n', offset), text_.size() - 1) + 1;
}

/// Comments belong to the line below them. Those at the top are about the whole file.
std::size_t ListEditor::above_comments(std::size_t offset) const {
    auto start = line_start(offset);
    while (start > 0 &&
           trim(text_.substr(line_start(start - 1), start - line_start(start - 1))).starts_with('#')) {
        start = line_start(start - 1);
    }
    return start == 0 ? line_start(offset) : start;
}

std::string ListEditor::margin_of(const Item& item) const {
    return text_.substr(line_start(item.begin), item.begin - line_start(item.begin));
}

std::size_t ListEditor::end_of_value(std::size_t begin, std::string_view stops) const {
    const char first = text_[begin];
    auto end = begin + 1;
    if (syntax_ != Syntax::lines && contains("\"'{", {&first, 1})) {
        const char last = first == '{' ? '}' : first;
        while (end < text_.size() && text_[end] != last) {
            end += first == '"' && text_[end] == '\\' ? 2 : 1;
        }
        return end + 1;
    }
    end = std::min({text_.find_first_of(stops, begin), text_.find(" #", begin), text_.find("\t#", begin)});
    return text_.find_last_not_of(" \t", end - 1) + 1;
}

ListEditor::List ListEditor::bracketed(std::size_t bracket, const Yaml& node) const {
    List list{{}, bracket};
    auto at = bracket + 1;
    for (const auto& item : node.items()) {
        while (text_[at = text_.find_first_not_of(" \t\n,", at)] == '#') {
            at = next_line(at);
        }
        const auto end = end_of_value(at, ",]\n");
        const auto value = item.is_scalar() ? item.text() : "";
        if (!list.items.empty() && continues(value)) {
            list.items.back() = {list.items.back().begin, end, list.items.back().value + "," + value};
        } else {
            list.items.push_back({at, end, value});
        }
        at = end;
    }
    return list;
}

ListEditor::List ListEditor::lines() const {
    List list;
    for (std::size_t at = 0; (at = text_.find_first_not_of(" \t\n", at)) != npos; at = next_line(at)) {
        if (text_[at] == '#') {
            continue;
        }
        Item item{at, end_of_value(at, "\n"), {}};
        item.value = trim(cut(cut(text_.substr(at, item.end - at), " --").first, "\\").first);
        while (text_[item.end - 1] == '\\' && next_line(item.end) < text_.size()) {
            item.end = end_of_value(next_line(item.end), "\n");
        }
        if (!item.value.starts_with('-') || item.value.starts_with("-e")) {
            list.items.push_back(item);
        }
        at = item.end;
    }
    return list;
}

ListEditor::List ListEditor::locate() const {
    if (syntax_ == Syntax::lines) {
        return lines();
    }
    auto node = parse();
    for (const auto& key : keys_) {
        node = Yaml(node[key]);
    }
    if (node.is_null()) {
        return {};
    }
    const auto start = offset_of(node.position());
    if (syntax_ == Syntax::toml ? !node.is_scalar() : text_[start] == '[') {
        return bracketed(text_.find('[', start), node);
    }
    List list;
    for (const auto& item : node.items()) {
        const auto begin = offset_of(item.position());
        list.items.push_back({begin, end_of_value(begin, "\n"), item.text()});
    }
    return list;
}

Strings ListEditor::values() const {
    return mapped(locate().items, &Item::value);
}

std::string ListEditor::spelled(const std::string& value, bool is_bracketed) const {
    const bool is_plain =
        is_alpha(value.front()) && std::ranges::all_of(value, [&](char c) {
            return is_alnum(c) || contains(is_bracketed ? "-_.=<>~!*+/" : "-_.=<>~!*+/,[]", {&c, 1});
        });
    return syntax_ == Syntax::lines || (syntax_ == Syntax::yaml && is_plain && lower(value) != "null")
               ? value
               : double_quote(value);
}

void ListEditor::make_toml_list(const Yaml& table, std::size_t depth, const std::string& value) {
    const auto line = fmt::format("{} = [\n    {},\n]\n", toml_key(keys_.back()), double_quote(value));
    const auto header = "[" + join({keys_.begin(), keys_.end() - 1}, ".") + "]";
    const auto start = depth + 1 == keys_.size() ? line_start(offset_of(table.position())) : npos;
    if (start == npos || !trim(std::string_view(text_).substr(start)).starts_with(header)) {
        text_ += fmt::format("{}{}\n{}", text_.empty() ? "" : "\n", header, line);
        return;
    }
    const auto next_table = text_.find("\n[", text_.find(header, start));
    const auto end = next_table == npos ? text_.size() : above_comments(next_table + 1);
    text_.insert(next_line(text_.find_last_not_of(" \t\n", end - 1)), line);
}

void ListEditor::make_list(const std::string& value) {
    const auto root = parse();
    const auto* node = &root;
    std::size_t depth = 0;
    for (; depth < keys_.size(); ++depth) {
        const auto& entries = node->entries();
        const auto found = std::ranges::find(entries, keys_[depth], &Yaml::key);
        if (found == entries.end()) {
            break;
        }
        node = &*found;
    }
    if (syntax_ == Syntax::toml) {
        make_toml_list(*node, depth, value);
        return;
    }
    if (const auto start = offset_of(node->position()); node->is_map() && text_[start] == '{') {
        auto entry = "[" + spelled(value, true) + "]";
        for (auto i = keys_.size(); i-- > depth;) {
            entry = fmt::format(fmt::runtime(i == depth ? "{}: {}" : "{{{}: {}}}"), keys_[i], entry);
        }
        text_.insert(start + 1, entry + (node->entries().empty() ? "" : ", "));
        return;
    }
    std::string margin(!node->entries().empty() ? node->entries().front().key_position().column - 1
                       : depth == 0             ? 0
                                                : node->key_position().column + 1,
                       ' ');
    std::string added;
    for (auto i = depth; i < keys_.size(); ++i, margin += "  ") {
        added += margin + keys_[i] + ":\n";
    }
    text_.insert(depth == 0 ? text_.size() : next_line(offset_of(node->key_position())),
                 added + margin + "- " + spelled(value, false) + "\n");
}

void ListEditor::insert_bracketed(const List& list, std::size_t index, const std::string& word) {
    const auto& items = list.items;
    const auto bracket = list.bracket.value();
    if (items.empty()) {
        const bool is_shut = text_[bracket + 1] == ']';
        text_.insert(bracket + 1, syntax_ == Syntax::yaml ? word : "\n    " + word + (is_shut ? ",\n" : ","));
        return;
    }
    const auto& beside = items[std::min(index, items.size() - 1)];
    const auto margin = margin_of(beside);
    const auto after = text_.find_first_not_of(" \t", beside.end);
    const bool has_comma = text_[after] == ',';
    const auto last = text_[text_.find_first_not_of(" \t", after + (has_comma ? 1 : 0))];
    if (!trim(margin).empty() || (last != '\n' && last != '#')) {
        text_.insert(index < items.size() ? beside.begin : beside.end,
                     index < items.size() ? word + ", " : ", " + word);
    } else if (index < items.size()) {
        text_.insert(above_comments(beside.begin), margin + word + ",\n");
    } else {
        text_.insert(next_line(beside.end), margin + word + ",\n");
        text_.insert(beside.end, has_comma ? "" : ",");
    }
}

void ListEditor::insert(std::size_t index, const std::string& value) {
    auto list = locate();
    auto expected = mapped(list.items, &Item::value);
    expected.insert(expected.begin() + static_cast<std::ptrdiff_t>(index), value);
    if (const auto* only = list.items.size() == 1 && !list.bracket ? &list.items.front() : nullptr;
        only != nullptr && syntax_ != Syntax::lines && trim(margin_of(*only)) != "-") {
        text_.replace(only->begin, only->end - only->begin, "[" + spelled(only->value, true) + "]");
        list = locate();
    }
    const auto word = spelled(value, list.bracket.has_value());
    if (list.bracket) {
        insert_bracketed(list, index, word);
    } else if (index < list.items.size()) {
        text_.insert(above_comments(list.items[index].begin), margin_of(list.items[index]) + word + "\n");
    } else if (!list.items.empty()) {
        text_.insert(next_line(list.items.back().end), margin_of(list.items.back()) + word + "\n");
    } else if (syntax_ == Syntax::lines) {
        text_ += word + "\n";
    } else {
        make_list(value);
    }
    confirm(expected);
}

void ListEditor::replace(std::size_t index, const std::string& value) {
    const auto list = locate();
    auto expected = mapped(list.items, &Item::value);
    expected.at(index) = value;
    const auto& item = list.items[index];
    text_.replace(item.begin, item.end - item.begin, spelled(value, list.bracket.has_value()));
    confirm(expected);
}

void ListEditor::erase(std::size_t index) {
    const auto list = locate();
    auto expected = mapped(list.items, &Item::value);
    expected.erase(expected.begin() + static_cast<std::ptrdiff_t>(index));
    const auto& item = list.items.at(index);
    auto begin = item.begin;
    auto end = text_.find_first_not_of(" \t", item.end);
    const bool has_comma = text_[end] == ',';
    end = has_comma ? text_.find_first_not_of(" \t", end + 1) : item.end;
    const auto last = text_[text_.find_first_not_of(" \t", end)];
    if (const auto margin = margin_of(item);
        (trim(margin).empty() || trim(margin) == "-") && (last == '\n' || last == '#')) {
        begin = line_start(begin);
        end = next_line(end);
    } else if (!has_comma && index > 0 && line_start(list.items[index - 1].end) == line_start(begin)) {
        begin = list.items[index - 1].end;
    }
    text_.replace(begin, end - begin,
                  !list.bracket && begin == item.begin && syntax_ != Syntax::lines ? "[]" : "");
    confirm(expected);
}

void ListEditor::confirm(const Strings& expected) const {
    const Error failure(Code::bad_recipe,
                        fmt::format("gpuenv cannot edit `{}` as {} has it written", join(keys_, "."), file_),
                        "make this change by hand, or write the list with one item on each line");
    try {
        if (values() == expected) {
            return;
        }
    } catch (const Error&) {
        throw Error(failure);
    }
    throw Error(failure);
}

} // namespace gpuenv::project
