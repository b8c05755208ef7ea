#include "support/yaml_nodes.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>

namespace gpuenv {
namespace {

using Kind = YamlNode::Kind;

class Collector final : public YAML::EventHandler {
public:
    explicit Collector(YamlNodes& nodes) : nodes_(nodes) {}

    void OnDocumentStart(const YAML::Mark& mark) override {
        if (mark.pos <= last_start_) {
            throw YAML::ParserException(mark, "a comma or other mark that belongs to no list");
        }
        last_start_ = mark.pos;
    }
    void OnDocumentEnd() override { anchors_.clear(); }

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({Kind::null, mark}, anchor); }
    void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { attach(anchors_.at(anchor)); }
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& value) override {
        add({Kind::scalar, mark, tag, value}, anchor);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        open_.push_back(add({Kind::list, mark, tag}, anchor));
    }
    void OnSequenceEnd() override { open_.pop_back(); }

    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        open_.push_back(add({Kind::map, mark, tag}, anchor));
    }
    void OnMapEnd() override { open_.pop_back(); }

private:
    YamlNode* add(YamlNode value, YAML::anchor_t anchor) {
        auto* node = &nodes_.all.emplace_back(std::move(value));
        if (anchor != YAML::NullAnchor) {
            anchors_[anchor] = node;
        }
        attach(node);
        return node;
    }

    void attach(const YamlNode* node) {
        (open_.empty() ? nodes_.documents : open_.back()->children).push_back(node);
    }

    YamlNodes& nodes_;
    std::vector<YamlNode*> open_;
    std::map<YAML::anchor_t, const YamlNode*> anchors_;
    int last_start_ = -1;
};

} // namespace

YamlNodes read_yaml_nodes(const std::string& text) {
    YamlNodes nodes;
    Collector collector(nodes);
    std::istringstream input(text);
    for (YAML::Parser parser(input); parser.HandleNextDocument(collector);) {
    }
    return nodes;
}

} // namespace gpuenv
