#include "cli/command.hpp"
#include "driver/passes.hpp"
#include "sources/pypi/name.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

using lock::Pin;
using lock::Relation;

/// The edges between two pins, or from the recipe to one.
struct Branch {
    const Pin* pin;
    std::vector<const lock::Edge*> edges = {};
};

class Graph {
public:
    Graph(const lock::Lock& lock, bool is_inverted) : is_inverted_(is_inverted) {
        for (const auto& pin : lock.pins) {
            for (const auto& edge : pin.because) {
                const auto* from = edge.from ? lock.find(edge.from->ecosystem, edge.from->name) : nullptr;
                if (from != &pin) {
                    add(is_inverted ? &pin : from, is_inverted ? from : &pin, edge);
                }
                has_children_.insert(from);
            }
        }
    }

    /// Null stands for the recipe.
    const std::vector<Branch>& below(const Pin* pin) { return branches_[pin]; }
    bool is_leaf(const Pin& pin) const { return !has_children_.contains(&pin); }

    /// A package's branches are drawn once, and it is marked wherever else it stands.
    std::string draw(const Branch& branch, const std::string& margin) {
        const auto& children = branch.pin != nullptr ? below(branch.pin) : std::vector<Branch>();
        const bool is_repeated = !drawn_.insert(branch.pin).second && !children.empty();
        auto text = fmt::format("{}{}{}\n", branch.pin != nullptr ? branch.pin->title() : "the recipe",
                                label(branch), is_repeated ? " (*)" : "");
        for (std::size_t i = 0; !is_repeated && i < children.size(); ++i) {
            const bool is_last = i + 1 == children.size();
            text += margin + (is_last ? "└── " : "├── ") +
                    draw(children[i], margin + (is_last ? "    " : "│   "));
        }
        return text;
    }

private:
    void add(const Pin* above, const Pin* pin, const lock::Edge& edge) {
        auto& list = branches_[above];
        const auto found = std::ranges::find(list, pin, &Branch::pin);
        (found != list.end() ? *found : list.emplace_back(Branch{pin})).edges.push_back(&edge);
    }

    /// A plain requirement is what one expects, unless one asks who needs a package.
    std::string label(const Branch& branch) const {
        Strings parts;
        for (const auto* edge : branch.edges) {
            if (!edge->extra.empty()) {
                add_once(parts, (edge->from ? "extra " : "group ") + edge->extra);
            }
            if (is_inverted_ || (edge->relation != Relation::asks && edge->relation != Relation::needs)) {
                add_once(parts, edge->predicate());
            }
        }
        return parts.empty() ? "" : " [" + join(parts, "; ") + "]";
    }

    bool is_inverted_;
    std::map<const Pin*, std::vector<Branch>> branches_;
    std::set<const Pin*> has_children_;
    std::set<const Pin*> drawn_;
};

Json to_json(const std::vector<Branch>& branches) {
    auto list = Json::array();
    for (const auto& [pin, edges] : branches) {
        list.push_back({{"name", pin != nullptr ? Json(pin->artifact.name) : Json()},
                        {"source", pin != nullptr ? Json(to_string(pin->artifact.ecosystem())) : Json()},
                        {"because", mapped(edges, &lock::Edge::sentence)}});
    }
    return list;
}

Report run_tree(const Context& context) {
    const auto& arguments = context.arguments;
    auto given = arguments.one("recipe");
    const bool is_name = !given.empty() && !contains(given, "/") && given != "." &&
                         !fs::is_regular_file(given) && !path_exists(fs::path(given) / "recipe.yaml");
    const auto name = arguments.has("name") ? arguments.one("name") : is_name ? std::exchange(given, "") : "";
    driver::Supplies supplies(context.settings(), context.console);
    const auto lock =
        driver::preview(supplies, supplies.open_recipe(given, selection_of(arguments, Purpose::inspect)))
            .lock;
    const bool is_inverted = arguments.has("--invert");
    Graph graph(lock, is_inverted);
    auto roots = name.empty() && !is_inverted ? graph.below(nullptr) : std::vector<Branch>();
    auto packages = Json::array();
    for (const auto& pin : lock.pins) {
        if (name.empty() ? is_inverted && graph.is_leaf(pin)
                         : pypi::normal_name(pin.artifact.name) == pypi::normal_name(name) ||
                               has(pin.provides, lower(name))) {
            roots.push_back({&pin});
        }
        packages.push_back({{"name", pin.artifact.name},
                            {"version", pin.artifact.version},
                            {"source", to_string(pin.artifact.ecosystem())},
                            {"edges", to_json(graph.below(&pin))}});
    }
    if (roots.empty() && !name.empty()) {
        throw Error(Code::not_in_environment, fmt::format("nothing in this environment is {}", name),
                    "`gpuenv tree` lists the packages; write a folder as ./" + name);
    }
    std::string text;
    for (const auto& root : roots) {
        text += graph.draw(root, "");
    }
    return {text + (contains(text, " (*)\n") ? "(*) is drawn above\n" : ""),
            [fields = Json{{"inverted", is_inverted}, {"roots", to_json(roots)}, {"packages", packages}}](
                Json& json) { json.update(fields); }};
}

} // namespace

Command tree_command() {
    return {
        "tree",
        "Draw what needs what, libraries included",
        "gpuenv tree --invert cudnn",
        {recipe_argument,
         {"name", "A package or one of NVIDIA's libraries, to start from", Option::Takes::optional, "[NAME]"},
         {"--invert", "Put below each package those that need it"},
         target_option,
         group_option,
         no_group_option,
         platform_option,
         offline_option},
        run_tree};
}

} // namespace gpuenv::cli
