// Pipenv's files, and the locks of other tools.
#include "project/imports.hpp"
#include "sources/pypi/name.hpp"
#include "support/encoding.hpp"
#include "support/toml.hpp"

namespace gpuenv::project {

Draft from_pipfile(const ImportRequest& request) {
    return read_typed(request.file, [&] {
        auto root = parse_toml(read_file(request.file), request.file.string());
        Draft draft{.origin = {}, .python = string_at(root["requires"], "python_version")};
        for (const auto& [name, value] : root["packages"].items()) {
            const auto version = value.is_string() ? value.get<std::string>() : string_at(value, "version");
            const auto extras = value.is_object() ? value.value("extras", Strings()) : Strings();
            const auto revision = string_at(value, "ref");
            const auto marker = string_at(value, "markers");
            const auto wanted = pypi::Requirement{name, extras}.str();
            const auto line = value.contains("git")
                                  ? fmt::format("{} @ git+{}{}{}", wanted, string_at(value, "git"),
                                                revision.empty() ? "" : "@", revision)
                              : value.contains("path") ? "./" + string_at(value, "path")
                              : value.contains("file") ? string_at(value, "file")
                                                       : wanted + (version == "*" ? "" : version);
            add_pip_line(line + (marker.empty() ? "" : " ; " + marker), request.folder, draft);
        }
        return draft;
    });
}

Strings locked_versions(const fs::path& file) {
    return read_typed(file, [&] {
        Strings lines;
        if (file.filename() == "Pipfile.lock") {
            auto root = Json::parse(decode_text(read_file(file), file.native()));
            for (const auto& [name, entry] : root["default"].items()) {
                lines.push_back(pypi::normal_name(name) + string_at(entry, "version"));
            }
            return lines;
        }
        auto root = parse_toml(read_file(file), file.string());
        for (const auto& entry : root[root.contains("packages") ? "packages" : "package"]) {
            if (const auto version = pypi::Version::try_parse(string_at(entry, "version"))) {
                lines.push_back(pypi::normal_name(string_at(entry, "name")) +
                                "==" + version->without_local().str());
            }
        }
        // A lock for several Pythons lists a package's older releases first.
        std::ranges::reverse(lines);
        return lines;
    });
}

} // namespace gpuenv::project
