#include "recipe/knowledge_reader.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::recipe {
namespace {

using Setting = std::function<void(PackageFacts&)>;

template <class Field, class Value>
Setting set(Field PackageFacts::* field, Value value) {
    return [field, value = std::move(value)](PackageFacts& facts) { facts.*field = value; };
}

template <class List, class Parser>
List each(const Yaml& node, Parser parser) {
    List list;
    for (const auto& item : node.items()) {
        list.insert(list.end(), item.as(parser));
    }
    return list;
}

template <class Map>
std::string key_of(const Yaml& node, const Map& map) {
    auto keys = mapped(map, [](const auto& entry) { return entry.first; });
    return node.choice(keys);
}

const std::map<std::string, Strings PackageFacts::*> list_keys{
    {"loads", &PackageFacts::loads},
    {"gpu-through", &PackageFacts::gpu_through},
    {"works-with-extras", &PackageFacts::works_with_extras},
    {"embeds", &PackageFacts::embeds},
    {"optional", &PackageFacts::optional},
    {"unbound", &PackageFacts::unbound},
    {"kernels-in", &PackageFacts::kernels_in},
    {"stands-in-for", &PackageFacts::stands_in_for},
    {"conda-names", &PackageFacts::conda_names}};
const std::map<std::string, std::string PackageFacts::*> text_keys{
    {"refuse", &PackageFacts::refusal},
    {"hint", &PackageFacts::hint},
    {"compiles-for", &PackageFacts::compiles_for},
    {"gpu-build", &PackageFacts::gpu_build},
    {"loaded-check", &PackageFacts::loaded_check},
    {"gpu-check", &PackageFacts::gpu_check}};

const std::map<std::string, Dotted PackageFacts::*> version_keys{
    {"cuda", &PackageFacts::cuda},
    {"cudnn", &PackageFacts::cudnn},
    {"ptx", &PackageFacts::ptx},
    {"cxx11-abi", &PackageFacts::cxx11_abi},
    {"python-below", &PackageFacts::python_below}};
const std::map<std::string, bool PackageFacts::*> flag_keys{
    {"runs-nvcc", &PackageFacts::runs_nvcc},
    {"preloads", &PackageFacts::preloads},
    {"source-downloads", &PackageFacts::source_downloads},
    {"twins-may-differ", &PackageFacts::twins_may_differ}};
const std::map<std::string, std::vector<pypi::Requirement> PackageFacts::*> requirement_keys{
    {"constrains", &PackageFacts::constrains},
    {"requires", &PackageFacts::undeclared},
    {"wants", &PackageFacts::wants},
    {"loosens", &PackageFacts::loosens}};
const std::map<std::string, Strings PackageFacts::*> library_keys{
    {"opens", &PackageFacts::opens},
    {"opens-with-cuda", &PackageFacts::opens_with_cuda},
    {"same-release", &PackageFacts::same_release}};

const std::map<std::string, std::map<std::string, std::string> PackageFacts::*> variable_keys{
    {"env", &PackageFacts::env},
    {"check-env", &PackageFacts::check_env},
    {"build-env", &PackageFacts::build_env}};

Strings fact_keys(Strings keys) {
    append(keys, {"other-cudas", "kernels", "imports", "downloads", "couples", "one-of", "family",
                  "build-info", "without-cuda"});
    const auto add = [&](const auto& table) {
        append(keys, mapped(table, [](const auto& entry) { return entry.first; }));
    };
    add(list_keys);
    add(variable_keys);
    add(library_keys);
    add(text_keys);
    add(version_keys);
    add(flag_keys);
    add(requirement_keys);
    return keys;
}

Setting read_record(const Yaml& node, const Knowledge& knowledge) {
    if (node.key() == "couples") {
        node.allow_keys({"with", "numbers"});
        return set(&PackageFacts::coupling,
                   Coupling{node.require("with").text(), node.require("numbers").as(Dotted::parse)[0]});
    }
    if (node.key() == "one-of") {
        node.allow_keys({"file", "follows"});
        return set(&PackageFacts::one_of, OneOf{node.require("file").text(), node.require("follows").text()});
    }
    if (node.key() == "family") {
        node.allow_keys({"leader", "index"});
        return set(&PackageFacts::family,
                   Family{node.require("leader").text(), key_of(node.require("index"), knowledge.indexes)});
    }
    if (node.key() == "downloads") {
        node.allow_keys({"index", "packages"});
        return set(&PackageFacts::downloads, Downloads{key_of(node.require("index"), knowledge.indexes),
                                                       node.require("packages").texts()});
    }
    node.allow_keys({"files", "cuda", "cudnn"});
    return set(&PackageFacts::build_info, BuildInfo{node.require("files").texts(),
                                                    node.require("cuda").text(), node["cudnn"].text_or("")});
}

Setting read_setting(const Yaml& node, const Knowledge& knowledge) {
    const auto& key = node.key();
    if (list_keys.contains(key)) {
        return set(list_keys.at(key), node.texts());
    }
    if (text_keys.contains(key)) {
        return set(text_keys.at(key), node.text());
    }
    if (version_keys.contains(key)) {
        return set(version_keys.at(key), node.as(Dotted::parse));
    }
    if (key == "other-cudas") {
        return set(&PackageFacts::other_cudas, each<std::vector<Dotted>>(node, Dotted::parse));
    }
    if (key == "kernels") {
        return set(&PackageFacts::kernels, each<binary::KernelTargets>(node, binary::KernelTarget::parse));
    }
    if (requirement_keys.contains(key)) {
        return set(requirement_keys.at(key),
                   each<std::vector<pypi::Requirement>>(node, pypi::Requirement::parse));
    }
    if (flag_keys.contains(key)) {
        return set(flag_keys.at(key), node.flag());
    }
    if (key == "without-cuda") {
        return node.flag() ? Setting(&PackageFacts::forget_cuda) : [](PackageFacts& /*facts*/) {};
    }
    if (key == "imports") {
        return set(&PackageFacts::imports, node.texts());
    }
    if (library_keys.contains(key)) {
        auto libraries =
            mapped(node.items(), [&](const auto& item) { return key_of(item, knowledge.cuda.libraries); });
        return set(library_keys.at(key), libraries);
    }
    if (variable_keys.contains(key)) {
        std::map<std::string, std::string> env;
        for (const auto& entry : node.entries()) {
            env[entry.key()] = entry.text();
        }
        return set(variable_keys.at(key), env);
    }
    return read_record(node, knowledge);
}

PackageRule read_rule(const Yaml& node, const Strings& names, const Strings& own_keys,
                      const Knowledge& knowledge) {
    node.allow_keys(fact_keys(own_keys));
    PackageRule rule{names, node["versions"].maybe(pypi::Specifiers::parse), {}};
    for (const auto& entry : node.entries()) {
        if (!has(own_keys, entry.key())) {
            rule.settings.push_back(read_setting(entry, knowledge));
        }
    }
    return rule;
}

} // namespace

std::vector<PackageRule> read_package_rules(const Yaml& node, const Knowledge& knowledge) {
    const Strings own_keys{"names", "releases"};
    node.allow_keys(fact_keys(own_keys));
    const auto names = each<Strings>(node.require("names"), pypi::normal_name);
    std::vector rules{read_rule(node, names, own_keys, knowledge)};
    for (const auto& release : node["releases"].items()) {
        rules.push_back(read_rule(release, names, {"versions"}, knowledge));
        release.require("versions");
    }
    return rules;
}

} // namespace gpuenv::recipe
