#include "common/relative_path.hpp"
#include "project/imports.hpp"
#include "project/instructions.hpp"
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

std::string index_name(const recipe::Knowledge& knowledge, const Spec& spec) {
    const auto renamed = knowledge.conda.renamed.find(spec.name);
    const auto pinned =
        spec.version.starts_with('=') ? pypi::Version::try_parse(first_number(spec).str()) : std::nullopt;
    // The index may have had a GPU build under conda's name, at that release.
    const bool is_own = pinned && !knowledge.facts(spec.name, pinned).cuda.empty() &&
                        knowledge.facts(spec.name, pinned).refusal.empty();
    return renamed != knowledge.conda.renamed.end() && !is_own ? renamed->second
                                                               : pypi::normal_name(spec.name);
}

bool has_releases(const sources::Catalog& catalog, const std::string& name) {
    const auto* project = catalog.indexes.project("", name);
    return project != nullptr && !project->links().empty();
}

void add_conda_package(const std::string& text, const ImportRequest& request, Draft& draft) {
    const auto spec = read_spec(text);
    const auto& knowledge = request.knowledge;
    if (spec.name == "python") {
        draft.python = spec.version.starts_with('=') ? first_number(spec).first(2).str()
                       : contains(spec.version, "|") ? ""
                                                     : spec.version;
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

    const auto& catalog = request.catalog();
    const auto& records = catalog.channel.records(spec.name);
    // An equal name alone is no evidence: the index's `vc` is not Visual C++.
    const bool is_python =
        knowledge.conda.renamed.contains(spec.name) ||
        (records.empty() ? knowledge.facts(spec.name).known || contains(text, "=py")
                         : std::ranges::any_of(records.front().depends, [](const std::string& line) {
                               return cut(line, " ").first == "python";
                           }));
    if (any_glob_matches(knowledge.conda.implied, spec.name) &&
        (!is_python || !spec.name.starts_with("lib") || records.empty())) {
        draft.left_out.push_back(text + ": gpuenv brings such libraries where they are needed");
    } else if (const auto name = index_name(knowledge, spec); is_python && has_releases(catalog, name)) {
        const bool either_or = contains(spec.version, "|");
        draft.packages.push_back(name + (either_or ? "" : for_pip(spec)));
        if (either_or) {
            draft.left_out.push_back(text + ": pip has no `or`, so it is unpinned");
        }
    } else if (!records.empty()) {
        draft.system.push_back(spec.name + spec.version);
    } else {
        draft.left_out.push_back(
            text + ": conda-forge lacks it for Linux, and no package of the index is known to be the same");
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

Strings entries_of(const fs::path& file) {
    auto lines = mapped(words(lenient_text_of(file), "\n"),
                        [](const auto& line) { return std::string(trim(cut(line, "#").first)); });
    std::erase(lines, "");
    return lines;
}

} // namespace

std::string conda_pin_for_pip(std::string_view text, const recipe::Knowledge& knowledge) {
    const auto spec = read_spec(text);
    const bool is_known = spec.name == "python" || knowledge.conda.renamed.contains(spec.name) ||
                          knowledge.facts(spec.name).known;
    return is_known && spec.version.starts_with('=')
               ? index_name(knowledge, spec) + "==" + first_number(spec).str()
               : "";
}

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

bool is_conda_list(const fs::path& file) {
    const auto lines = entries_of(file);
    return !lines.empty() && std::ranges::all_of(lines, [](const std::string& line) {
        const auto parts = split(line, '=');
        return parts.size() == 3 && !has(parts, "") && line.find_first_of(" <>~!;@") == std::string::npos;
    });
}

Draft from_conda_list(const ImportRequest& request) {
    Draft draft{};
    for (const auto& line : entries_of(request.file)) {
        if (const auto parts = split(line, '='); parts.back() == "pypi_0") {
            add_pip_line(fmt::format("{}=={}", parts[0], parts[1]), request.folder, draft);
        } else {
            add_conda_package(line, request, draft);
        }
    }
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
        if (name.starts_with("lib") || request.catalog().channel.records(name).empty()) {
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
