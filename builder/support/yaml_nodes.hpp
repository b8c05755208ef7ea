#pragma once

#include <yaml-cpp/mark.h>

#include <deque>
#include <string>
#include <vector>

namespace gpuenv {

/// A value as yaml-cpp's parser reports it. Through aliases it may be shared, or contain itself.
struct YamlNode {
    enum class Kind { null, scalar, list, map };

    Kind kind;
    YAML::Mark mark;
    std::string tag = {};
    std::string text = {};
    std::vector<const YamlNode*> children = {}; ///< of a map, keys and values in turn
};

struct YamlNodes {
    std::deque<YamlNode> all;
    std::vector<const YamlNode*> documents;
};

/// Throws YAML::Exception. It stands in for YAML::LoadAll, which reads a comma outside every list
/// as an endless run of empty documents.
YamlNodes read_yaml_nodes(const std::string& text);

/// Throws Error.
YamlNodes read_toml_nodes(const std::string& text, const std::string& file);

} // namespace gpuenv
