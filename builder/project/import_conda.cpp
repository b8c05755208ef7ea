#include "common/relative_path.hpp"
#include "project/imports.hpp"
#include "project/instructions.hpp"
#include "recipe/requirements_file.hpp"
#include "sources/pypi/name.hpp"
#include "sources/pypi/tags.hpp"
#include "support/yaml.hpp"

#include <fmt/format.h>

#include <set>

namespace gpuenv::project {
namespace {

/// An export has a hundred libraries, which nobody would read.
constexpr std::size_t most_named = 12;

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
    const bool has_range = version.find_first_of("<>") != std::string::npos || contains(version, "!=");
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

/// The versions that the index has of a project. With a Python, only those that it could install on Linux.
std::set<pypi::Version> releases_on_index(const sources::Catalog& catalog, const std::string& name,
                                          const Dotted& python = {}) {
    const Dotted any_glibc{2, 99};
    const auto tags = python.size() > 1 ? std::optional(pypi::Tags(python, any_glibc)) : std::nullopt;
    std::set<pypi::Version> versions;
    if (const auto* project = catalog.indexes.project("", name)) {
        for (const auto& link : project->links()) {
            if (!tags || link.name.tags.empty() || tags->rank(link.name.tags)) {
                versions.insert(link.name.version);
            }
        }
    }
    return versions;
}

/// Reads conda's list of packages. An export lists all that conda had installed, with the versions and the
/// dependencies of another channel, so it is followed only as far as it concerns Python's packages.
class CondaList {
public:
    CondaList(const ImportRequest& request, Strings entries, bool is_export, Draft& draft)
        : request_(request), knowledge_(request.knowledge.get()), entries_(std::move(entries)),
          is_export_(is_export), draft_(draft) {}

    void add_packages() {
        for (const auto& text : is_export_ ? entries_ : Strings()) {
            note_dependencies(read_spec(text));
        }
        for (const auto& text : entries_) {
            if (const auto spec = read_spec(text); !take_platform(spec)) {
                add_package(text, spec);
            }
        }
        if (!brought_.empty()) {
            draft_.left_out.push_back(prose_list(brought_, "and", most_named) +
                                      ": gpuenv brings such libraries where they are needed");
        }
    }

    /// An export gives a name and a version even to what pip took from git, or what conda made.
    void add_pips(const std::string& line) {
        const auto [name, version] = cut(line, "==");
        const auto pinned = is_export_ ? pypi::Version::try_parse(version) : std::nullopt;
        if (pinned && pinned->local().empty() && !has_other_index_ &&
            !releases_on_index(request_.catalog(), pypi::normal_name(cut(name, "[").first),
                               Dotted::leading(draft_.python))
                 .contains(*pinned)) {
            draft_.left_out.push_back(line + ": the index has no such release for Linux and this Python");
            return;
        }
        has_other_index_ |= line.starts_with("--") || line.starts_with("-i") || line.starts_with("-f");
        add_pip_line(line, request_.folder, draft_);
    }

private:
    void note_dependencies(const Spec& spec) {
        const auto& records = request_.catalog().channel.records(spec.name);
        for (const auto& record : records) {
            const bool is_alike =
                Dotted::leading(record.version.str()).first(2) == first_number(spec).first(2);
            for (const auto& line : is_alike || &record == &records.front() ? record.depends : Strings()) {
                depended_on_.emplace(cut(line, " ").first);
            }
        }
    }

    bool take_platform(const Spec& spec) {
        if (spec.name == "python") {
            draft_.python = spec.version.starts_with('=') ? first_number(spec).first(2).str()
                            : contains(spec.version, "|") ? ""
                                                          : spec.version;
        } else if (has(knowledge_.conda.cuda, spec.name)) {
            draft_.cuda = first_number(spec).first(2).str();
        } else if (spec.name == "cudnn") {
            draft_.cudnn = first_number(spec).first(2).str();
        } else {
            return spec.name == "pip";
        }
        return true;
    }

    /// An equal name alone is no evidence: the index's `glib` is not GNOME's. A version in common is.
    bool is_on_index(const Spec& spec, const std::vector<conda::Record>& records) const {
        const auto versions = releases_on_index(request_.catalog(), index_name(knowledge_, spec));
        const auto is_shared = [&](const std::string& text) {
            const auto version = pypi::Version::try_parse(text);
            return version && versions.contains(*version);
        };
        return !versions.empty() &&
               (knowledge_.conda.renamed.contains(spec.name) || knowledge_.facts(spec.name).known ||
                is_shared(first_number(spec).str()) || std::ranges::any_of(records, [&](const auto& each) {
                    return is_shared(each.version.str());
                }));
    }

    void add_package(const std::string& text, const Spec& spec) {
        const auto& records = request_.catalog().channel.records(spec.name);
        const bool is_python =
            knowledge_.conda.renamed.contains(spec.name) ||
            (records.empty() ? knowledge_.facts(spec.name).known || contains(text, "=py")
                             : std::ranges::any_of(records.front().depends, [](const std::string& line) {
                                   return cut(line, " ").first == "python";
                               }));
        const bool is_implied = any_glob_matches(knowledge_.conda.implied, spec.name) &&
                                (!is_python || !spec.name.starts_with("lib") || records.empty());
        if (!is_implied && is_python && is_on_index(spec, records)) {
            add_python_package(text, spec);
        } else if (is_implied ||
                   (depended_on_.contains(spec.name) && !knowledge_.python.programs.contains(spec.name))) {
            brought_.push_back(is_export_ ? spec.name : text);
        } else if (!records.empty()) {
            draft_.system.push_back(spec.name + (is_export_ ? "" : spec.version));
        } else {
            draft_.left_out.push_back(
                text +
                ": conda-forge lacks it for Linux, and no package of the index is known to be the same");
        }
    }

    void add_python_package(const std::string& text, const Spec& spec) {
        const auto name = index_name(knowledge_, spec);
        if (contains(spec.version, "|")) {
            draft_.packages.push_back(name);
            draft_.left_out.push_back(text + ": pip has no `or`, so it is unpinned");
        } else if (is_export_ && spec.version.starts_with('=')) {
            add_once(draft_.packages, name);
            add_once(draft_.preferred, name + "==" + first_number(spec).str());
        } else {
            draft_.packages.push_back(name + for_pip(spec));
        }
    }

    const ImportRequest& request_;
    const recipe::Knowledge& knowledge_;
    Strings entries_;
    bool is_export_;
    Draft& draft_;
    std::set<std::string> depended_on_;
    Strings brought_;
    bool has_other_index_ = false;
};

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
    if (wanted.starts_with('-')) {
        draft.requirements.push_back(wanted);
        return;
    }
    recipe::parse_wanted(wanted);
    const auto path = wanted.starts_with('.') ? rebased(wanted) : "";
    draft.packages.push_back((editable ? "-e " : "") + (!wanted.starts_with('.') ? wanted
                                                        : path.starts_with('.')  ? path
                                                                                 : "./" + path));
}

Draft from_conda_environment(const ImportRequest& request) {
    const auto root = read_yaml(request.file);
    Draft draft{{}, std::string(base_name(root["name"].text_or("")))};
    const auto items = root.require("dependencies").items();
    Strings entries;
    for (const auto& item : items) {
        if (!item.is_map()) {
            entries.push_back(item.text());
        }
    }
    // Every environment has this one, and no author asks for it.
    const bool is_export = std::ranges::any_of(
        entries, [](const auto& text) { return read_spec(text).name == "ca-certificates"; });
    CondaList list(request, entries, is_export, draft);
    list.add_packages();
    for (const auto& item : items) {
        if (!item.is_map()) {
            continue;
        }
        for (const auto& line : item["pip"].items()) {
            line.as([&](const std::string& text) {
                list.add_pips(text);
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
        return parts.size() == 3 && !has(parts, "") && line.find_first_of(" <>~;@") == std::string::npos &&
               !parts[0].ends_with('!');
    });
}

Draft from_conda_list(const ImportRequest& request) {
    Draft draft{};
    auto entries = entries_of(request.file);
    const auto rest =
        std::ranges::stable_partition(entries, [](const auto& line) { return !line.ends_with("=pypi_0"); });
    CondaList list(request, {entries.begin(), rest.begin()}, true, draft);
    list.add_packages();
    for (const auto& line : rest) {
        const auto parts = split(line, '=');
        list.add_pips(fmt::format("{}=={}", parts[0], parts[1]));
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
