#include "support/toml.hpp"

#include "common/error.hpp"
#include "support/encoding.hpp"
#include "support/yaml_nodes.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <sstream>

namespace gpuenv {
namespace {

toml::table read_table(const std::string& text, const std::string& file) {
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        throw syntax_error(fmt::format("{}:{}:{}: {}", file, error.source().begin.line,
                                       error.source().begin.column, error.description()),
                           "it must be valid TOML");
    }
}

YamlNode& add_node(YamlNode::Kind kind, const toml::source_region& source, YamlNodes& nodes) {
    auto& node = nodes.all.emplace_back(YamlNode{kind, {}});
    node.mark.line = static_cast<int>(source.begin.line) - 1;
    node.mark.column = static_cast<int>(source.begin.column) - 1;
    return node;
}

const YamlNode* copy_node(const toml::node& value, const Strings& lines, YamlNodes& nodes) {
    using Kind = YamlNode::Kind;
    const auto& source = value.source();
    auto& node = add_node(value.is_table()   ? Kind::map
                          : value.is_array() ? Kind::list
                                             : Kind::scalar,
                          source, nodes);
    if (const auto* table = value.as_table()) {
        std::map<toml::source_position, const toml::key*> keys;
        for (const auto& entry : *table) {
            keys[entry.first.source().begin] = &entry.first;
        }
        for (const auto& [position, key] : keys) {
            auto& name = add_node(Kind::scalar, key->source(), nodes);
            name.text = key->str();
            append(node.children, {&name, copy_node(*table->get(*key), lines, nodes)});
        }
    } else if (const auto* array = value.as_array()) {
        for (const auto& item : *array) {
            node.children.push_back(copy_node(item, lines, nodes));
        }
    } else if (const auto* text = value.as_string()) {
        node.text = text->get();
    } else {
        // As it was typed, so that 3.10 is not 3.1. Columns count characters.
        const auto& line = lines.at(source.begin.line - 1);
        std::size_t at = 0;
        for (auto left = source.begin.column - 1; left > 0 && at < line.size();) {
            left -= (line[++at] & 0xC0) != 0x80 ? 1 : 0;
        }
        node.text = line.substr(at, source.end.column - source.begin.column);
    }
    return &node;
}

} // namespace

Json parse_toml(std::string_view text, const std::string& file) {
    std::ostringstream json;
    json << toml::json_formatter(read_table(decode_text(text, file), file));
    return parse_json(json.str(), file);
}

YamlNodes read_toml_nodes(const std::string& text, const std::string& file) {
    YamlNodes nodes;
    nodes.documents.push_back(copy_node(read_table(text, file), split(text, '\n'), nodes));
    return nodes;
}

} // namespace gpuenv
