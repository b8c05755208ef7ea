#include "project/edit.hpp"

#include "project/list_editor.hpp"
#include "project/survey.hpp"
#include "recipe/recipe_reader.hpp"
#include "recipe/requirements_file.hpp"
#include "sources/pypi/name.hpp"
#include "support/encoding.hpp"

namespace gpuenv::project {
namespace {

using Syntax = ListEditor::Syntax;

/// What two lines have in common when one is to replace the other. With `marker`, lines for different
/// platforms differ.
std::string identity(const std::string& line, bool is_system, bool marker = false) {
    if (line.empty() || is_system) {
        return line.empty() ? "" : conda::MatchSpec::parse(line).name();
    }
    const auto wanted = recipe::parse_wanted(line);
    return (wanted.name.empty() ? normal_path(wanted.url) + "/" : wanted.name) +
           (marker ? ";" + wanted.marker.str() : "");
}

Syntax syntax_of(const fs::path& file, const Edit& edit) {
    const bool is_lines = recipe::is_requirements_file(file);
    const bool is_toml = file.filename() == "pyproject.toml";
    if ((!is_toml && is_foreign(file)) || (is_lines && (edit.is_system || !edit.group.empty()))) {
        throw Error(Code::bad_usage,
                    is_lines && !is_foreign(file) ? fmt::format("{} has no place for {}", file.string(),
                                                                edit.is_system ? "--system" : "--group")
                                                  : fmt::format("gpuenv does not edit {}", file.string()),
                    "`gpuenv init` writes a recipe from it, which gpuenv can edit");
    }
    return is_lines ? Syntax::lines : is_toml ? Syntax::toml : Syntax::yaml;
}

/// The key that the file has for a group, in whatever spelling.
std::string key_of(const Yaml& groups, const std::string& group) {
    const auto found = std::ranges::find(groups.entries(), pypi::normal_name(group),
                                         [](const Yaml& entry) { return pypi::normal_name(entry.key()); });
    return found != groups.entries().end() ? found->key() : group;
}

/// Every list that may hold such packages, the one that takes new ones first.
std::vector<Strings> lists_in(const std::string& text, Syntax syntax, const fs::path& file,
                              const Edit& edit) {
    if (syntax == Syntax::lines) {
        return {{"its lines"}};
    }
    const auto root =
        (syntax == Syntax::toml ? Yaml::parse_toml : Yaml::parse)(text, file.string(), Code::bad_recipe);
    const auto& own = syntax == Syntax::toml ? root["tool"]["gpuenv"] : root;
    auto keys = syntax == Syntax::toml ? Strings{"tool", "gpuenv"} : Strings();
    append(keys, edit.is_system       ? Strings{"system"}
                 : edit.group.empty() ? Strings{"packages"}
                                      : Strings{"groups", key_of(own["groups"], edit.group)});
    if (syntax == Syntax::yaml || edit.is_system) {
        return {keys};
    }
    // The standard's lists cannot hold a bare path, nor `-e`.
    const bool is_standard = std::ranges::all_of(edit.packages, [](const std::string& line) {
        const auto wanted = recipe::parse_wanted(line);
        return !wanted.is_editable && !recipe::local_path(wanted.url, {}) &&
               (wanted.url.empty() || contains(line, " @"));
    });
    const auto& project = root["project"];
    const bool is_static = !project.is_null() && !has(project["dynamic"].texts(), "dependencies");
    if (edit.group.empty() && !is_static) {
        return {keys};
    }
    const auto standard = edit.group.empty()
                              ? Strings{"project", "dependencies"}
                              : Strings{"dependency-groups", key_of(root["dependency-groups"], edit.group)};
    return is_standard ? std::vector{standard, keys} : std::vector{keys, standard};
}

/// A list that is in order stays so, which also keeps two branches' lines apart.
void add(const std::string& line, bool is_system, ListEditor& list) {
    const auto names = mapped(list.values(), [&](const auto& each) { return identity(each, is_system); });
    const auto place = std::ranges::is_sorted(names)
                           ? std::ranges::upper_bound(names, identity(line, is_system))
                           : names.end();
    list.insert(place - names.begin(), line);
}

/// Returns whether the list had the package.
bool change(const std::string& line, const Edit& edit, ListEditor& list) {
    const auto values = list.values();
    bool is_found = false;
    for (auto i = values.size(); i-- > 0;) {
        const bool marker = !edit.removes;
        if (identity(values[i], edit.is_system, marker) != identity(line, edit.is_system, marker)) {
            continue;
        }
        // A bare name asks for nothing that the line does not.
        const bool is_bare = pypi::normal_name(line) == pypi::normal_name(identity(line, edit.is_system));
        if (edit.removes || (is_found && !is_bare)) {
            list.erase(i);
        } else if (!is_bare) {
            list.replace(i, line);
        }
        is_found = true;
    }
    return is_found;
}

bool asks_for_nothing(const Yaml& recipe) {
    const auto is_empty = [](const Yaml& list) { return list.items().empty(); };
    return std::ranges::all_of(recipe["groups"].entries(), is_empty) &&
           std::ranges::all_of(Strings{"python", "packages", "requirements", "system", "cuda"},
                               [&](const auto& key) { return is_empty(recipe[key]); });
}

} // namespace

std::string edited(const fs::path& file, const Edit& edit) {
    if (!edit.group.empty() && (edit.is_system || !recipe::is_plain_name(edit.group))) {
        throw Error(Code::bad_usage,
                    edit.is_system ? "a group holds only Python packages"
                                   : fmt::format("`{}` cannot be the name of a group", edit.group),
                    edit.is_system ? "leave out --system or --group" : "use letters, digits, `-` and `_`");
    }
    const auto syntax = syntax_of(file, edit);
    const auto bytes = try_read_input(file).value_or("");
    auto text = decode_text(bytes, file.string());
    for (const auto& given : edit.packages) {
        const std::string line(trim(given));
        if (line.empty() || std::ranges::any_of(line, [](unsigned char c) { return c < ' '; })) {
            throw Error(Code::bad_usage, fmt::format("{} is not a package", double_quote(line)),
                        "give each package as one argument");
        }
        const auto lists = lists_in(text, syntax, file, {{line}, edit.removes, edit.is_system, edit.group});
        bool is_found = false;
        for (const auto& keys : lists) {
            ListEditor list(text, syntax, keys, file.string());
            is_found |= change(line, edit, list);
            text = list.text();
        }
        if (!is_found && edit.removes) {
            throw Error(
                Code::bad_usage,
                fmt::format("{} does not list {} in {}", file.string(), line, join(lists.front(), ".")),
                "name its list with --group or --system, and a folder by its path; a line in an included "
                "file or in Poetry's table must go by hand");
        }
        if (!is_found) {
            ListEditor list(text, syntax, lists.front(), file.string());
            add(line, edit.is_system, list);
            text = list.text();
        }
    }
    // A recipe must ask for something.
    if (syntax == Syntax::yaml && edit.removes &&
        asks_for_nothing(Yaml::parse(text, file.string(), Code::bad_recipe))) {
        text += "python: \"3\"\n";
    }
    const std::string mark = "\xEF\xBB\xBF";
    return (bytes.starts_with(mark) ? mark : "") +
           (contains(bytes, "\r\n") ? replace_all(text, "\n", "\r\n") : text);
}

} // namespace gpuenv::project
