#include "recipe/recipe_reader.hpp"

#include "recipe/requirements_file.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::recipe {
namespace {

std::string parse_name(const std::string& text) {
    if (!RelativePath::try_parse(text) || contains(text, "/")) {
        throw syntax_error(fmt::format("`{}` cannot be the name of a folder", text),
                           "use letters, digits, `-` and `_`");
    }
    return text;
}

std::string parse_key(const Yaml& entry, std::string_view kind) {
    if (!is_plain_name(entry.key())) {
        throw entry.key_error(fmt::format("`{}` cannot be the name of a {}", entry.key(), kind),
                              "use letters, digits, `-` and `_`");
    }
    return entry.key();
}

std::string parse_package_name(const std::string& text) {
    const auto requirement = pypi::Requirement::parse(text);
    if (requirement.str() != requirement.name) {
        throw syntax_error(fmt::format("expected a package's name alone, not `{}`", text),
                           "write " + requirement.name);
    }
    return requirement.name;
}

Dotted parse_python(const std::string& text) {
    const auto version = Dotted::try_parse(text.ends_with(".*") ? text.substr(0, text.size() - 2) : text);
    if (!version || version->size() > 3) {
        throw syntax_error(
            fmt::format("`{}` is not a Python version", text),
            "write one such as \"3.11\", \"3.11.9\" or \">=3.9,<3.12\", or leave `python` out");
    }
    return *version;
}

Dotted parse_macos(const std::string& text) {
    const auto version = Dotted::try_parse(text);
    if (!version || *version < Dotted{10, 9} || (*version)[0] > 99 ||
        ((*version)[0] == 10 && (*version)[1] > 15)) {
        throw syntax_error(fmt::format("`{}` is not a release of macOS from 10.9 on", text),
                           "write its number, such as \"13\" or \"10.15\"");
    }
    return *version;
}

Dotted parse_glibc(const std::string& text) {
    const auto version = Dotted::parse(text);
    if (version.size() != 2 || version[0] != 2 || version[1] < 17 || version[1] > 99) {
        throw syntax_error(fmt::format("glibc {} is not supported", text),
                           "write a release from 2.17 on, as `ldd --version` prints it");
    }
    return version;
}

Dotted parse_driver(const std::string& text) {
    const auto version =
        Dotted::parse(text.starts_with('R') || text.starts_with('r') ? text.substr(1) : text);
    if (version[0] < 300) {
        throw syntax_error(
            fmt::format("`{}` is not the version of an NVIDIA driver", text),
            "write what nvidia-smi shows as Driver Version, such as \"535\" or \"535.104.05\"");
    }
    return version;
}

Dotted parse_cuda_version(const std::string& text) {
    if (lower(text) == "auto") {
        return {};
    }
    if (const auto labelled = cuda_of_label(lower(text))) {
        return *labelled;
    }
    const auto version = Dotted::parse(text);
    if (version[0] > 30) {
        throw syntax_error(fmt::format("`{}` is not a release's number", text),
                           "write it with a dot, such as \"12.4\"");
    }
    return version;
}

Timestamp parse_date(const std::string& text) {
    const auto time = parse_timestamp(text);
    if (!time || *time < 0) {
        throw syntax_error(fmt::format("`{}` is not a date", text),
                           "write year, month and day, as in 2024-12-01 or 2024-12-01T09:00:00Z");
    }
    return *time;
}

std::string parse_module(const std::string& text) {
    if (!sources::is_python_path(text)) {
        throw syntax_error(fmt::format("`{}` is not the name of a module", text),
                           "write it as after `import`, such as faster_whisper");
    }
    return text;
}

std::string parse_code_path(const std::string& text) {
    const auto path = normal_path(text);
    if (text.starts_with('/') || escapes(path)) {
        throw syntax_error(fmt::format("`{}` is not inside the recipe's folder", text),
                           "name a script or a package from there, or `.` for all of it");
    }
    return path.empty() ? "." : path;
}

/// Inside [...], YAML ends an item at each comma, so `numpy>=1.24,<2` arrives as two.
template <class Value, class Parser>
std::vector<Located<Value>> read_specs(const Yaml& list, Parser parser) {
    std::vector<Located<Value>> result;
    std::string text;
    for (const auto& item : list.items()) {
        const bool continues = !result.empty() && item.text().find_first_of("<>=~!") == 0;
        text = continues ? text + "," + item.text() : item.text();
        if (continues) {
            result.pop_back();
        }
        result.push_back({item.as([&](const std::string&) { return parser(text); }), item.where()});
    }
    return result;
}

Strings read_names(const Yaml& list, std::string (*parser)(const std::string&)) {
    Strings names;
    for (const auto& item : list.items()) {
        add_once(names, item.as(parser));
    }
    return names;
}

CudaChoice read_cuda(const Yaml& node, const LazyKnowledge& knowledge) {
    CudaChoice cuda;
    cuda.where = node.where();
    if (node.is_map()) {
        node.allow_keys({"version", "cudnn", "source", "components", "static"});
    }
    cuda.version = (node.is_map() ? node["version"] : node).maybe(parse_cuda_version).value_or(Dotted());
    if (!node.is_map()) {
        return cuda;
    }
    cuda.cudnn = node["cudnn"].maybe(parse_cuda_version).value_or(Dotted());
    if (const auto source =
            node["source"].is_null() ? "auto" : node["source"].choice({"wheels", "redist", "conda", "auto"});
        source != "auto") {
        cuda.source = source == "wheels"  ? Ecosystem::pypi
                      : source == "conda" ? Ecosystem::conda
                                          : Ecosystem::redist;
    }
    for (const auto& item : node["components"].items()) {
        auto name = lower(item.as(parse_name));
        if (contains(name, "driver") || name.ends_with("compat")) {
            throw item.error(fmt::format("`{}` is part of the driver, which belongs to the host", name),
                             "remove it; name the hosts' driver under `target`");
        }
        for (const auto& build : knowledge.get().cuda.builds()) {
            if (build.ecosystem == Ecosystem::redist && build.packages.front() == name &&
                build.library->tools.empty()) {
                name = build.library->name;
            }
        }
        add_once(cuda.components, name);
    }
    cuda.keep_static = node["static"].flag();
    return cuda;
}

Index read_index(const Yaml& node, const Variables& variables) {
    const auto parse_url = [&](const std::string& text) { return index_address(text, variables); };
    if (!node.is_map()) {
        return {node.as(parse_url), {}};
    }
    node.allow_keys({"url", "packages"});
    return {node.require("url").as(parse_url), read_names(node["packages"], parse_package_name)};
}

std::map<std::string, std::string> read_env(const Yaml& node) {
    std::map<std::string, std::string> env;
    for (const auto& entry : node.entries()) {
        const auto& name = entry.key();
        if (name.empty() || is_digit(name[0]) ||
            !std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_'; })) {
            throw entry.key_error(fmt::format("`{}` is not the name of a variable", name),
                                  "use letters, digits and `_`");
        }
        env[name] = entry.text_or("");
    }
    return env;
}

void read_builds(const Yaml& node, Recipe& recipe) {
    for (const auto& entry : node.entries()) {
        entry.allow_keys({"always", "requires", "system", "components", "env", "network"});
        auto& build = recipe.spec.builds[pypi::normal_name(entry.key())];
        build.always = entry["always"].flag();
        build.network = entry["network"].flag();
        for (const auto& item : read_specs<pypi::Requirement>(entry["requires"], pypi::Requirement::parse)) {
            build.requirements.push_back(item.value);
        }
        for (const auto& item : read_specs<conda::MatchSpec>(entry["system"], conda::MatchSpec::parse)) {
            build.system.push_back(item.value);
        }
        build.components = read_names(entry["components"], parse_name);
        if (auto env = read_env(entry["env"]); !env.empty()) {
            recipe.setup.build_env[pypi::normal_name(entry.key())] = std::move(env);
        }
    }
}

void read_groups(const Yaml& node, Recipe& recipe) {
    for (const auto& entry : node.entries()) {
        const auto name = parse_key(entry, "group");
        recipe.groups.insert(pypi::normal_name(name));
        for (auto& package : read_specs<pypi::Requirement>(entry, parse_wanted)) {
            package.value.group = pypi::normal_name(name);
            recipe.spec.packages.push_back(std::move(package));
        }
    }
}

void read_targets(const Yaml& root, const LazyKnowledge& knowledge, Recipe& recipe) {
    if (!root["target"].is_null() && !root["targets"].is_null()) {
        throw root["targets"].key_error("a recipe has `target` or `targets`, not both",
                                        "give the one under `target` a name, and move it here");
    }
    recipe.spec.target = root["target"].is_null() ? Target() : read_target(root["target"], knowledge.get());
    for (const auto& entry : root["targets"].entries()) {
        recipe.targets.push_back(read_target(entry, knowledge.get()));
        recipe.targets.back().name = parse_key(entry, "target");
    }
}

void refuse_impossible(const Target& target, const Yaml& node, const Cuda& cuda) {
    for (const auto& gpu : target.gpus) {
        const auto* first = cuda.release(cuda.first_for_gpu(gpu.arch, true));
        if (first != nullptr && has(first->new_gpus, gpu.arch) && first != &cuda.releases.begin()->second &&
            target.driver_older_than(first->driver.first(1))) {
            throw node.error(
                fmt::format("no host has {} with driver {}: the oldest driver for that GPU is {}", gpu.str(),
                            target.driver.str(), first->driver[0]),
                "write the driver that nvidia-smi shows there; for hosts that differ, use `targets`");
        }
    }
}

} // namespace

bool is_plain_name(const std::string& text) {
    return !text.empty() && is_alnum(text.front()) &&
           std::ranges::all_of(text, [](char c) { return is_alnum(c) || contains("-_.", {&c, 1}); });
}

void ask_for_python(const std::string& text, Spec& spec) {
    if (text.find_first_of("<>~!=") == 0) {
        spec.python_range = pypi::Specifiers::parse_published(text);
    } else {
        spec.python.value = parse_python(text);
    }
}

void prefer(const pypi::Requirement& requirement, Leaning& leaning) {
    if (requirement.name != "python") {
        leaning.packages.push_back(requirement);
    } else if (const auto exact = requirement.specifiers.exact(); exact && leaning.python.empty()) {
        leaning.python = Dotted::leading(exact->str()).first(2);
    }
}

Target read_target(const Yaml& node, const Knowledge& knowledge) {
    Target target;
    if (!node.is_map()) {
        if (node.is_null()) {
            return target;
        }
        Strings names{"host"};
        for (const auto& entry : knowledge.hosts) {
            names.push_back(entry.first);
        }
        target.host = node.choice(names);
        return target.host == "host" ? target : knowledge.hosts.at(target.host);
    }
    node.allow_keys({"gpus", "driver", "glibc", "macos", "page-size"});
    for (const auto& item : node["gpus"].items()) {
        target.gpus.push_back(item.as([&](const std::string& text) { return knowledge.gpus.find(text); }));
    }
    target.driver = node["driver"].maybe(parse_driver).value_or(Dotted());
    target.glibc = node["glibc"].maybe(parse_glibc).value_or(target.glibc);
    target.macos = node["macos"].maybe(parse_macos).value_or(target.macos);
    if (const auto& page = node["page-size"]; !page.is_null()) {
        target.page_size = Dotted::parse(page.choice({"4096", "16384", "65536"}))[0];
    }
    refuse_impossible(target, node["driver"], knowledge.cuda);
    return target;
}

void read_keys(const Yaml& root, const fs::path& file, const LazyKnowledge& knowledge,
               const Variables& variables, Recipe& recipe) {
    root.allow_keys({"name",    "python",  "packages", "groups",  "system",       "cuda",
                     "target",  "targets", "as-of",    "indexes", "overrides",    "exclude",
                     "runpath", "env",     "check",    "image",   "requirements", "build",
                     "sandbox", "around",  "prefer",   "pins"});
    if (!root["pins"].is_null()) {
        root.allow_keys({"name", "pins", "runpath", "env", "check", "sandbox"});
        recipe.pins = file.parent_path() / root["pins"].text();
    }
    recipe.setup.name = root["name"].maybe(parse_name).value_or(recipe.setup.name);
    recipe.spec.python.where = root["python"].where();
    root["python"].maybe(
        [&](const std::string& wanted) { return ask_for_python(wanted, recipe.spec), true; });
    recipe.spec.packages = read_specs<pypi::Requirement>(root["packages"], parse_wanted);
    read_groups(root["groups"], recipe);
    read_builds(root["build"], recipe);
    for (const auto& item : root["requirements"].items()) {
        with_context("named at " + item.where(), [&] {
            if (item.text().starts_with('-')) {
                parse_requirements(item.text(), file, variables, recipe);
            } else {
                read_requirements(file.parent_path() / item.text(), variables, recipe);
            }
        });
    }
    recipe.spec.system = read_specs<conda::MatchSpec>(root["system"], conda::MatchSpec::parse);
    recipe.spec.cuda = read_cuda(root["cuda"], knowledge);
    read_targets(root, knowledge, recipe);
    recipe.spec.as_of = root["as-of"].maybe(parse_date);
    recipe.spec.leaning.date_from_pins = root["around"].text_or("") == "pins";
    recipe.spec.leaning.date =
        recipe.spec.leaning.date_from_pins ? std::nullopt : root["around"].maybe(parse_date);
    for (const auto& item : read_specs<pypi::Requirement>(root["prefer"], pypi::Requirement::parse)) {
        prefer(item.value, recipe.spec.leaning);
    }
    for (const auto& item : root["indexes"].items()) {
        recipe.spec.indexes.push_back(read_index(item, variables));
    }
    for (const auto& item : read_specs<pypi::Requirement>(root["overrides"], pypi::Requirement::parse)) {
        recipe.spec.overrides.push_back(item.value);
    }
    recipe.spec.exclude = read_names(root["exclude"], parse_package_name);
    if (!root["runpath"].is_null() && root["runpath"].choice({"strict", "overridable"}) == "overridable") {
        recipe.setup.run_path = RunPathMode::overridable;
    }
    recipe.setup.env = read_env(root["env"]);
    root["check"].allow_keys({"imports", "run", "code"});
    recipe.setup.check_code = read_names(root["check"]["code"], parse_code_path);
    recipe.setup.check_imports = read_names(root["check"]["imports"], parse_module);
    recipe.setup.check_commands = root["check"]["run"].texts();
    recipe.image = read_image(root["image"]);
    recipe.spec.base = read_base(root["image"]["base"]);
    recipe.setup.sandbox = read_sandbox(root["sandbox"]);

    for (const auto& package : recipe.spec.packages) {
        if (has(recipe.spec.exclude, package.value.name)) {
            throw root["exclude"].error(fmt::format("{} is both asked for and excluded", package.value.name),
                                        "remove it from one of the two lists");
        }
    }
}

Recipe parse_recipe(std::string_view text, const fs::path& file, const LazyKnowledge& knowledge,
                    const Variables& variables) {
    const auto root = Yaml::parse(text, file.string(), Code::bad_recipe);
    auto recipe = Recipe::at(file);
    read_keys(root, file, knowledge, variables, recipe);
    if (recipe.pins.empty() && !recipe.spec.wants_python() && recipe.spec.system.empty() &&
        recipe.spec.cuda.components.empty() && recipe.spec.cuda.version.empty() &&
        recipe.spec.cuda.cudnn.empty()) {
        throw root.error("the recipe asks for nothing", "add a line such as `packages: [torch]`");
    }
    return recipe;
}

Recipe read_recipe(const fs::path& file, const LazyKnowledge& knowledge, const Variables& variables) {
    if (is_requirements_file(file)) {
        auto recipe = Recipe::at(file);
        read_requirements(file, variables, recipe);
        if (recipe.spec.packages.empty()) {
            throw Error(Code::bad_recipe, fmt::format("{} asks for nothing", file.string()),
                        "add a line such as `torch`");
        }
        return recipe;
    }
    if (file.extension() == ".lock") {
        throw Error(Code::bad_recipe, fmt::format("{} is a lock, not a recipe", file.string()),
                    "name the recipe beside it; its lock is used by itself. Without one, write a recipe with "
                    "`pins: FILE`");
    }
    const auto text = try_read_input(file);
    if (!text) {
        throw Error(Code::bad_recipe,
                    fmt::format("cannot read the recipe {}: {}", file.string(),
                                path_exists(file) ? "it is not a readable file" : "there is no such file"),
                    "a recipe is a YAML file with a line such as `packages: [torch]`");
    }
    return parse_recipe(*text, file, knowledge, variables);
}

} // namespace gpuenv::recipe
