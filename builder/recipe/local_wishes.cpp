#include "recipe/local_wishes.hpp"

#include "sources/pypi/requirement.hpp"
#include "support/files.hpp"
#include "support/toml.hpp"

namespace gpuenv::recipe {
namespace {

using Texts = std::vector<std::pair<std::string, std::string>>;

/// Where build systems look for a project's name, version and requirements.
const Strings deciding_keys{"/build-system",        "/project/name",
                            "/project/version",     "/project/requires-python",
                            "/project/dynamic",     "/tool/poetry/name",
                            "/tool/poetry/version", "/tool/poetry/dependencies",
                            "/tool/poetry/extras",  "/tool/setuptools/dynamic",
                            "/tool/hatch/metadata", "/tool/flit/metadata"};

std::string digests_of(const std::vector<fs::path>& files) {
    std::string digests;
    for (const auto& file : files) {
        if (std::error_code ignored; fs::is_regular_file(file, ignored)) {
            digests += digest_of(file).hex();
        }
    }
    return digests;
}

void add_requirements(const Json& lines, const std::string& extra, Texts& texts) {
    for (const auto& line : lines) {
        const auto wanted = pypi::Requirement::parse(line.get<std::string>());
        texts.emplace_back(wanted.name, extra + " " + wanted.str() + ";" + wanted.marker.str());
    }
}

Texts folder_wishes(const fs::path& folder) {
    const auto file = folder / "pyproject.toml";
    auto root = parse_toml(try_read_input(file).value_or(""), file.string());
    Texts texts;
    for (const auto& key : deciding_keys) {
        if (const Json::json_pointer pointer(key); root.contains(pointer)) {
            texts.emplace_back("", key + " " + root[pointer].dump());
        }
    }
    auto& project = root["project"];
    const bool is_static = project.contains("name") && !has(project["dynamic"], "dependencies") &&
                           !has(project["dynamic"], "optional-dependencies");
    add_requirements(project["dependencies"], "", texts);
    for (const auto& [extra, lines] : project["optional-dependencies"].items()) {
        add_requirements(lines, extra, texts);
    }
    if (is_static) {
        return texts;
    }
    texts.emplace_back("", digests_of({folder / "setup.py", folder / "requirements.txt"}));
    for (const auto& section : split(
             replace_all("\n" + try_read_input(folder / "setup.cfg").value_or(""), "\n[", {"\0", 1}), '\0')) {
        if (section.starts_with("metadata]") || section.starts_with("options")) {
            texts.emplace_back("", join(words(section), " "));
        }
    }
    return texts;
}

} // namespace

Texts local_wishes(const fs::path& path, bool whole_files) {
    const auto every_byte = [&] {
        return Texts{{"", digests_of({path, path / "pyproject.toml", path / "setup.py", path / "setup.cfg",
                                      path / "requirements.txt"})}};
    };
    try {
        return whole_files || !fs::is_directory(path / ".") ? every_byte() : folder_wishes(path);
    } catch (const std::exception&) {
        return every_byte(); // its build says what is wrong with it
    }
}

} // namespace gpuenv::recipe
