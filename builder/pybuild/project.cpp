#include "pybuild/project.hpp"

#include "sources/pypi/name.hpp"
#include "support/encoding.hpp"
#include "support/toml.hpp"

#include <fmt/format.h>

namespace gpuenv::pybuild {
namespace {

std::string with_markers(std::string_view requirement, std::string_view extra, std::string_view marker = {}) {
    const auto [plain, own] = cut(requirement, ";");
    Strings terms;
    for (const auto term : {trim(own), marker}) {
        if (!term.empty()) {
            terms.push_back(fmt::format("({})", term));
        }
    }
    if (!extra.empty()) {
        terms.push_back(fmt::format("extra == '{}'", extra));
    }
    return fmt::format("Requires-Dist: {}{}{}\n", plain, terms.empty() ? "" : " ; ", join(terms, " and "));
}

std::optional<std::string> from_pyproject(const Json& table) {
    const auto dynamic = table.value("dynamic", Strings());
    if (!table.contains("version") || has(dynamic, "dependencies") || has(dynamic, "optional-dependencies")) {
        return std::nullopt;
    }
    auto text = fmt::format("Name: {}\nVersion: {}\nRequires-Python: {}\n", string_at(table, "name"),
                            string_at(table, "version"), string_at(table, "requires-python"));
    for (const auto& requirement : table.value("dependencies", Strings())) {
        text += with_markers(requirement, "");
    }
    const auto extras = table.value("optional-dependencies", Json::object());
    for (const auto& [extra, requirements] : extras.items()) {
        text += fmt::format("Provides-Extra: {}\n", extra);
        for (const auto& requirement : requirements.get<Strings>()) {
            text += with_markers(requirement, extra);
        }
    }
    return text;
}

/// Old setuptools left the requirements out of PKG-INFO, and wrote them under `[EXTRA:MARKER]` headings.
std::optional<std::string> from_archive(const Tree& tree) {
    const auto info = tree.read("PKG-INFO");
    if (!info) {
        return std::nullopt;
    }
    auto text = std::string(cut(decode_text(*info), "\n\n").first) + "\n";
    if (contains(text, "\nRequires-Dist:") ||
        Dotted::leading(trim(cut(text, "Metadata-Version:").second)) >= Dotted{2, 2}) {
        return text;
    }
    const auto egg = std::ranges::find_if(tree.members, [](const archive::Member& member) {
        return member.path.ends_with(".egg-info/PKG-INFO");
    });
    if (egg == tree.members.end()) {
        return std::nullopt;
    }
    text = std::string(trim(text)) + "\n";
    std::string heading;
    for (const auto& raw :
         split(try_read_file(tree.root / dir_name(egg->path) / "requires.txt").value_or(""), '\n')) {
        if (const auto line = trim(raw); line.starts_with('[')) {
            heading = line.substr(1, line.size() - 2);
            text += fmt::format("Provides-Extra: {}\n", cut(heading, ":").first);
        } else if (!line.empty()) {
            text += with_markers(line, cut(heading, ":").first, cut(heading, ":").second);
        }
    }
    return text;
}

std::map<std::string, bool> imports_of(const std::string& source) {
    std::map<std::string, bool> modules;
    auto try_indent = std::string::npos;
    for (const auto& line : split(source, '\n')) {
        const auto parts = words(line);
        if (parts.empty() || parts[0].starts_with('#')) {
            continue;
        }
        if (const auto indent = line.find_first_not_of(" \t"); indent <= try_indent) {
            try_indent = parts[0] == "try:" ? indent : std::string::npos;
        }
        if (parts.size() > 1 && (parts[0] == "import" || parts[0] == "from")) {
            modules.try_emplace(parts[1].substr(0, parts[1].find_first_of(".,")), true).first->second &=
                try_indent != std::string::npos;
        }
    }
    return modules;
}

/// NVIDIA publishes two kinds of stub: one that fetches the wheel as it is built, and one that fails with
/// advice.
std::string index_behind(const Tree& tree, const Json& pyproject, const std::string& backend) {
    if (backend.ends_with("_stub.buildapi")) {
        const auto settings = pyproject.value("tool", Json::object())
                                  .value(std::string(cut(backend, ".").first), Json::object());
        return settings.value("index_url", "nvidia");
    }
    const auto advice = words(tree.read("PACKAGE_NAME")
                                  ? after(tree.read("ERROR.txt").value_or(""), "-index-url").value_or("")
                                  : "",
                              "= \n");
    return advice.empty() ? "" : advice.front();
}

Project read(const Tree& tree) {
    const auto pyproject = tree.read("pyproject.toml");
    const auto setup = tree.read("setup.py");
    if (!pyproject && !setup && !contains(tree.read("setup.cfg").value_or(""), "[options]")) {
        throw Error(Code::bad_source, "it has neither pyproject.toml nor setup.py",
                    "name the folder that has one; in an address, with #subdirectory=FOLDER");
    }
    const auto table = parse_toml(pyproject.value_or(""), "pyproject.toml");
    const auto system = table.value("build-system", Json::object());
    Project project{{},
                    system.value("build-backend", "setuptools.build_meta:__legacy__"),
                    system.value("backend-path", Strings()),
                    imports_of(setup.value_or("")),
                    true,
                    {}};
    for (const auto& requirement : system.value("requires", Strings{"setuptools>=40.8.0"})) {
        project.build_requirements.push_back(pypi::Requirement::parse_published(requirement));
    }
    // Many pure packages carry C files, as tests or data.
    if (project.backend.starts_with("setuptools")) {
        const auto settings = lower(setup.value_or("") + pyproject.value_or(""));
        project.may_compile = std::ranges::any_of(
            Strings{"ext_modules", "ext-modules", "extension", "cffi_modules", "build_ext", "cmake"},
            [&](const std::string& word) { return contains(settings, word); });
    }
    auto text = from_pyproject(table.value("project", Json::object()));
    if (text = text ? text : from_archive(tree); text) {
        project.metadata = pypi::Metadata::parse(*text);
    }
    if (auto index = index_behind(tree, table, project.backend); !index.empty()) {
        project.metadata = project.metadata.value_or(pypi::Metadata());
        project.metadata->wheels_at = std::move(index);
    }
    return project;
}

} // namespace

Project read_project(const Tree& tree) {
    try {
        return read(tree);
    } catch (const Json::exception& error) {
        throw Error(Code::bad_source,
                    fmt::format("its pyproject.toml has a value of the wrong type\n{}", error.what()),
                    "mend it, or use another release");
    }
}

} // namespace gpuenv::pybuild
