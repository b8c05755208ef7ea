#include "common/relative_path.hpp"
#include "project/imports.hpp"
#include "sources/pypi/name.hpp"
#include "support/toml.hpp"

#include <fmt/format.h>

namespace gpuenv::project {
namespace {

/// Poetry's `^1.2` and `~1.2`, and a bare version, in PEP 440.
std::string from_poetry(std::string text) {
    std::erase(text, ' ');
    // PEP 440 has no `or`. What the alternatives share is the first one's floor, as they are written in
    // order.
    if (contains(text, "|")) {
        const auto first = from_poetry(std::string(cut(text, "|").first));
        const auto floor = cut(first, ",").first;
        return floor.starts_with('>') ? std::string(floor) : "";
    }
    if (text == "*" || text.empty()) {
        return {};
    }
    if (is_digit(text.front())) {
        return "==" + text;
    }
    if (!text.starts_with('^') && !(text.starts_with('~') && !text.starts_with("~="))) {
        return text;
    }
    const auto version = Dotted::leading(text.substr(1));
    std::size_t raised = text.front() == '~' && version.size() > 1 ? 1 : 0;
    while (text.front() == '^' && version[raised] == 0 && raised + 1 < version.size()) {
        ++raised;
    }
    return fmt::format(">={},<{}{}{}", text.substr(1), version.first(raised).str(), raised == 0 ? "" : ".",
                       version[raised] + 1);
}

/// What follows a name, for a source as uv and Poetry both write it; empty for an index.
std::string reference_of(const Json& source, const std::string& folder) {
    if (source.contains("git")) {
        const auto revision =
            string_at(source, "rev") + string_at(source, "tag") + string_at(source, "branch");
        const auto inner = string_at(source, "subdirectory");
        return fmt::format(" @ git+{}{}{}{}{}", string_at(source, "git"), revision.empty() ? "" : "@",
                           revision, inner.empty() ? "" : "#subdirectory=", inner);
    }
    if (const auto path = string_at(source, "path"); !path.empty()) {
        return " @ " + (path.starts_with('/') ? path : "./" + normal_path(join_path(folder, path)));
    }
    return source.contains("url") ? " @ " + string_at(source, "url") : "";
}

/// Of several sources with markers, the first for Linux.
Json for_linux(const Json& sources) {
    for (const auto& source : sources.is_array() ? sources : Json::array({sources})) {
        const auto marker = string_at(source, "marker") + string_at(source, "markers");
        if (marker.empty() || contains(marker, "python_") ||
            pypi::Marker::parse(marker).holds(pypi::environment_for(""))) {
            return source;
        }
    }
    return Json::object();
}

Json table_in(const fs::path& file) {
    return parse_toml(read_file(file), file.string());
}

struct Member {
    std::string folder;
    Strings dependencies;
};

/// The members of a uv workspace, by name.
std::map<std::string, Member> members_of(Json workspace, const fs::path& top) {
    std::map<std::string, Member> members;
    const auto excluded =
        mapped(workspace["exclude"], [](const Json& each) { return each.get<std::string>(); });
    for (const auto& pattern : workspace["members"]) {
        Strings folders{""};
        for (const auto& part : words(normal_path(pattern.get<std::string>()), "/")) {
            for (const auto& parent : std::exchange(folders, {})) {
                append(folders, mapped(names_in(top / parent / ".", {part}),
                                       [&](const auto& name) { return join_path(parent, name); }));
            }
        }
        for (const auto& folder : folders) {
            if (const auto file = top / folder / "pyproject.toml";
                path_exists(file) && !any_glob_matches(excluded, folder)) {
                const auto project = table_in(file).value("project", Json::object());
                members[pypi::normal_name(string_at(project, "name"))] = {
                    folder, project.value("dependencies", Strings())};
            }
        }
    }
    return members;
}

class Importer {
public:
    explicit Importer(const ImportRequest& request)
        : root_(table_in(request.file)), folder_(request.folder),
          members_(members_of(root_["tool"]["uv"]["workspace"], request.file.parent_path())) {}

    Draft run() {
        auto project = root_["project"];
        auto uv = root_["tool"]["uv"];
        auto poetry = root_["tool"]["poetry"];
        draft_.name = string_at(project.contains("name") ? project : poetry, "name");
        read_indexes(uv["index"]);
        read_indexes(poetry["source"]);
        take_python(string_at(project, "requires-python"));
        for (const auto& line : project["dependencies"]) {
            take(line, draft_.packages);
        }
        // A workspace that is no project itself stands for all its members.
        for (const auto& member : members_) {
            if (draft_.name.empty()) {
                take_member({member.first}, draft_.packages);
            }
        }
        for (const auto& [name, value] : poetry["dependencies"].items()) {
            take_from_poetry(name, for_linux(value));
        }
        for (const auto& line : uv["override-dependencies"]) {
            draft_.overrides.push_back(line);
        }
        // The project's code tells which of these it needs.
        for (const auto* groups : {&project["optional-dependencies"], &root_["dependency-groups"]}) {
            for (const auto& group : *groups) {
                for (const auto& line : group) {
                    offer(line.is_string() ? line.get<std::string>() : "");
                }
            }
        }
        // Groups that exclude each other cannot be in one lock.
        Strings exclusive;
        for (const auto& set : uv["conflicts"]) {
            append(exclusive, mapped(set, [](const Json& item) { return string_at(item, "group"); }));
        }
        const auto declared = root_["dependency-groups"];
        for (const auto& group : declared.items()) {
            if (Strings seen; !has(exclusive, group.key())) {
                take_group(group.key(), draft_.groups[pypi::normal_name(group.key())], seen);
            }
        }
        for (const auto& line : uv["dev-dependencies"]) {
            take(line, draft_.groups[recipe::default_group]);
        }
        for (const auto& group : poetry["group"]) {
            const auto listed = group.value("dependencies", Json::object());
            for (const auto& each : listed.items()) {
                offer(each.key());
            }
        }
        if (has(project["dynamic"], "dependencies")) {
            draft_.packages.push_back("-e ./" + folder_);
        }
        return draft_;
    }

private:
    /// A requirement, from where uv's settings say that it comes.
    void take(const std::string& line, Strings& into) {
        const auto wanted = pypi::Requirement::parse(line);
        const auto sources = root_["tool"]["uv"]["sources"];
        Json source;
        for (const auto& [name, value] : sources.items()) {
            if (pypi::normal_name(name) == wanted.name) {
                source = for_linux(value);
            }
        }
        if (source.contains("workspace")) {
            take_member(wanted, into);
            return;
        }
        const auto reference = reference_of(source, folder_);
        const bool is_editable = source.is_object() && source.value("editable", false);
        into.push_back(reference.empty()
                           ? line
                           : (is_editable ? "-e " : "") +
                                 pypi::Requirement{wanted.name, wanted.extras}.str() + reference);
        note_index(wanted.name, source);
    }

    /// A group may include others, and may name the project's own extras. `seen` has those of both kinds.
    void take_group(const std::string& name, Strings& into, Strings& seen) {
        const auto groups = root_["dependency-groups"];
        const auto group = std::find_if(groups.items().begin(), groups.items().end(), [&](const auto& each) {
            return pypi::normal_name(each.key()) == pypi::normal_name(name);
        });
        if (group == groups.items().end()) {
            throw Error(Code::bad_recipe,
                        fmt::format("pyproject.toml includes the group `{}`, which it does not have", name),
                        "list it under [dependency-groups]");
        }
        take_lines(group.value(), "group " + group.key(), into, seen);
    }

    void take_lines(const Json& lines, const std::string& title, Strings& into, Strings& seen) {
        if (has(seen, title)) {
            return;
        }
        seen.push_back(title);
        for (const auto& line : lines) {
            if (!line.is_string()) {
                take_group(line.at("include-group"), into, seen);
            } else if (const auto wanted = pypi::Requirement::parse(line.get<std::string>());
                       wanted.name != pypi::normal_name(draft_.name)) {
                take(line, into);
            } else if (!for_linux({{"marker", wanted.marker.str()}}).empty()) {
                const auto extras = root_["project"]["optional-dependencies"];
                for (const auto& [extra, more] : extras.items()) {
                    if (has(wanted.extras, pypi::normal_name(extra))) {
                        take_lines(more, "extra " + extra, into, seen);
                    }
                }
            }
        }
    }

    void read_indexes(const Json& indexes) {
        for (const auto& index : indexes) {
            if (const auto url = string_at(index, "url"); !url.empty()) {
                urls_[string_at(index, "name")] = url;
                if (!index.value("explicit", false) && string_at(index, "priority") != "explicit") {
                    draft_.requirements.push_back("--extra-index-url " + url);
                }
            }
        }
    }

    /// The members that it needs come with it, or they would be taken for the index's packages of their
    /// names.
    void take_member(const pypi::Requirement& wanted, Strings& into) {
        const auto member = members_.find(wanted.name);
        if (member == members_.end()) {
            draft_.left_out.push_back(wanted.name + ": it is a member of a workspace that this file does not "
                                                    "list; add its folder to `packages`");
            return;
        }
        const auto line = "-e " + pypi::Requirement{wanted.name, wanted.extras}.str() + " @ ./" +
                          join_path(folder_, member->second.folder);
        if (has(into, line)) {
            return;
        }
        into.push_back(line);
        for (const auto& dependency : member->second.dependencies) {
            if (const auto next = pypi::Requirement::parse(dependency); members_.contains(next.name)) {
                take_member(next, into);
            }
        }
    }

    void take_python(const std::string& range) {
        const auto allowed = pypi::Specifiers::parse_published(range);
        if (const auto exact = allowed.exact()) {
            draft_.python = exact->str();
        } else if (!allowed.empty()) {
            draft_.python = allowed.str();
        }
    }

    void offer(const std::string& line) {
        const auto wanted = line.empty() ? pypi::Requirement() : pypi::Requirement::parse(line);
        if (!line.empty() && wanted.url.empty() && wanted.name != pypi::normal_name(draft_.name)) {
            add_once(draft_.preferred, wanted.str());
        }
    }

    void take_from_poetry(const std::string& name, const Json& value) {
        const auto version =
            from_poetry(value.is_string() ? value.get<std::string>() : string_at(value, "version"));
        if (name == "python") {
            take_python(version);
            return;
        }
        if (value.is_object() && value.value("optional", false)) {
            offer(name + version);
            return;
        }
        const auto extras = value.is_object() ? value.value("extras", Strings()) : Strings();
        const auto reference = reference_of(value, folder_);
        const auto marker = string_at(value, "markers");
        add(pypi::normal_name(name),
            pypi::Requirement{name, extras}.str() + (reference.empty() ? version : reference) +
                (marker.empty() ? "" : " ; " + marker),
            value);
    }

    void add(const std::string& name, const std::string& line, const Json& source) {
        draft_.packages.push_back(line);
        note_index(name, source);
    }

    void note_index(const std::string& name, const Json& source) {
        if (const auto index = urls_.find(string_at(source, "index") + string_at(source, "source"));
            index != urls_.end() && !index->first.empty()) {
            draft_.indexes[index->second].push_back(name);
        }
    }

    Json root_;
    std::string folder_;
    std::map<std::string, Member> members_;
    std::map<std::string, std::string> urls_;
    Draft draft_{};
};

} // namespace

Draft from_pyproject(const ImportRequest& request) {
    return read_typed(request.file, [&] { return Importer(request).run(); });
}

} // namespace gpuenv::project
