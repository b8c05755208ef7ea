#include "common/relative_path.hpp"
#include "project/imports.hpp"
#include "recipe/requirements_file.hpp"
#include "sources/pypi/name.hpp"
#include "support/yaml.hpp"

#include <fmt/format.h>

namespace gpuenv::project {
namespace {

struct Spec {
    std::string name;
    std::string version; ///< with its operator, as conda has it, without the build
};

Spec read_spec(std::string_view text) {
    text = trim(contains(text, "::") ? cut(text, "::").second : text);
    const auto name = text.substr(0, text.find_first_of(" =<>!~["));
    auto version = std::string(trim(text.substr(name.size())));
    if (!version.empty() && is_digit(version.front())) {
        version.insert(0, "=");
    }
    const auto digits = version.find_first_of("0123456789");
    const bool has_range = version.find_first_of("<>!") != std::string::npos;
    if (digits != std::string::npos && !has_range) {
        version = version.substr(0, version.find_first_of("= ", digits));
    }
    std::erase(version, ' ');
    return {lower(name), version};
}

Dotted first_number(const Spec& spec) {
    return spec.version.starts_with('<')
               ? Dotted()
               : Dotted::leading(spec.version.substr(
                     std::min(spec.version.size(), spec.version.find_first_of("0123456789"))));
}

/// To conda `=1.2` is the whole series.
std::string for_pip(const Spec& spec) {
    if (!spec.version.starts_with('=') || spec.version.starts_with("==")) {
        return spec.version;
    }
    const auto version = spec.version.substr(1, spec.version.find_last_not_of(".*"));
    return "==" + version + (std::ranges::count(version, '.') < 2 ? ".*" : "");
}

std::string index_name(const recipe::Knowledge& knowledge, const std::string& name) {
    const auto renamed = knowledge.conda.renamed.find(name);
    return renamed != knowledge.conda.renamed.end() ? renamed->second : pypi::normal_name(name);
}

void add_conda_package(const std::string& text, const ImportRequest& request, Draft& draft) {
    const auto spec = read_spec(text);
    const auto& [file, folder, knowledge, catalog] = request;
    if (spec.name == "python") {
        draft.python = spec.version.starts_with('=') ? first_number(spec).first(2).str() : "";
        return;
    }
    if (has(knowledge.conda.cuda, spec.name)) {
        draft.cuda = first_number(spec).first(2).str();
        return;
    }
    if (spec.name == "cudnn") {
        draft.cudnn = first_number(spec).first(2).str();
        return;
    }
    if (spec.name == "pip") {
        return;
    }

    const auto& records = catalog.channel.records(spec.name);
    const bool is_python = records.empty() || knowledge.conda.renamed.contains(spec.name) ||
                           std::ranges::any_of(records.front().depends, [](const std::string& line) {
                               return cut(line, " ").first == "python";
                           });
    if (any_glob_matches(knowledge.conda.implied, spec.name) &&
        (!is_python || !spec.name.starts_with("lib") || records.empty())) {
        draft.left_out.push_back(text + ": gpuenv brings such libraries where they are needed");
    } else if (const auto name = index_name(knowledge, spec.name);
               is_python && catalog.indexes.project("", name) != nullptr) {
        const bool either_or = contains(spec.version, "|");
        draft.packages.push_back(name + (either_or ? "" : for_pip(spec)));
        if (either_or) {
            draft.left_out.push_back(text + ": pip has no `or`, so it is unpinned");
        }
    } else if (!records.empty()) {
        draft.system.push_back(spec.name + spec.version);
    } else {
        draft.left_out.push_back(text + ": neither conda-forge nor the Python index has it");
    }
}

void leave_out_other_keys(const Yaml& node, const Strings& carried, Draft& draft) {
    for (const auto& entry : node.entries()) {
        if (!has(carried, entry.key())) {
            draft.left_out.push_back(fmt::format("`{}`: a recipe has nothing like it", entry.key()));
        }
    }
}

Yaml read_yaml(const fs::path& file) {
    return Yaml::parse(read_file(file), file.string(), Code::bad_recipe);
}

} // namespace

void add_pip_line(std::string_view line, const std::string& folder, Draft& draft) {
    const auto rebased = [&](std::string_view path) {
        return normal_path(path.starts_with('/') ? std::string(path) : join_path(folder, path));
    };
    const auto [option, value] = cut(trim(line), " ");
    if (option == "-r" || option == "--requirement") {
        draft.requirements.push_back(
            rebased(trim(value).starts_with("file:") ? trim(value).substr(5) : trim(value)));
        return;
    }
    const bool editable = option == "-e" || option == "--editable";
    const std::string wanted(trim(editable ? value : line));
    if (editable) {
        draft.left_out.push_back(
            fmt::format("-e for {}: it is installed as a copy", fetch::without_credentials(wanted)));
    }
    if (wanted.starts_with('-')) {
        draft.requirements.push_back(wanted);
        return;
    }
    recipe::parse_wanted(wanted);
    const auto path = wanted.starts_with('.') ? rebased(wanted) : "";
    draft.packages.push_back(!wanted.starts_with('.') ? wanted : path.starts_with('.') ? path : "./" + path);
}

Draft from_conda_environment(const ImportRequest& request) {
    const auto root = read_yaml(request.file);
    Draft draft{{}, std::string(base_name(root["name"].text_or("")))};
    for (const auto& item : root.require("dependencies").items()) {
        if (!item.is_map()) {
            add_conda_package(item.text(), request, draft);
            continue;
        }
        for (const auto& line : item["pip"].items()) {
            line.as([&](const std::string& text) {
                add_pip_line(text, request.folder, draft);
                return true;
            });
        }
    }
    for (const auto& entry : root["variables"].entries()) {
        draft.env[entry.key()] = entry.text_or("");
    }
    for (const auto& channel : root["channels"].texts()) {
        if (!has(Strings{"conda-forge", "nodefaults"}, channel)) {
            draft.left_out.push_back(
                fmt::format("the channel {}: packages come from conda-forge and the Python index",
                            fetch::without_credentials(channel)));
        }
    }
    leave_out_other_keys(root, {"name", "dependencies", "variables", "channels", "prefix"}, draft);
    return draft;
}

Draft from_cog(const ImportRequest& request) {
    const auto root = read_yaml(request.file);
    const auto& build = root.require("build");
    Draft draft{.origin = {},
                .python = build["python_version"].text_or(""),
                .cuda = Dotted::leading(build["cuda"].text_or("")).first(2).str()};
    for (const auto& line : build["python_packages"].texts()) {
        add_pip_line(line, request.folder, draft);
    }
    for (const auto& file : build["python_requirements"].texts()) {
        add_pip_line("-r " + file, request.folder, draft);
    }
    for (const auto& name : build["system_packages"].texts()) {
        if (name.starts_with("lib") || request.catalog.channel.records(name).empty()) {
            draft.left_out.push_back(
                name + ": a package of Debian's; libraries that wheels link are added by themselves");
        } else {
            draft.system.push_back(name);
        }
    }
    for (const auto& command : build["run"].items()) {
        draft.left_out.push_back("run: " + (command.is_map() ? command["command"] : command).text_or(""));
    }
    leave_out_other_keys(
        build,
        {"python_version", "cuda", "gpu", "python_packages", "python_requirements", "system_packages", "run"},
        draft);
    leave_out_other_keys(root, {"build"}, draft);
    return draft;
}

} // namespace gpuenv::project
