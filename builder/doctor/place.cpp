#include "doctor/place.hpp"

#include "support/dotted.hpp"
#include "support/ini.hpp"

#include <fmt/format.h>

namespace gpuenv::doctor {
namespace {

std::string version_in(const fs::path& path) {
    const auto version = Dotted::leading(cut(path.filename().string(), "python").second);
    return version.size() > 1 ? version.first(2).str() : "";
}

fs::path interpreter_in(const fs::path& root, const std::string& python = {}) {
    for (const auto& name : Strings{"python" + python, "python3"}) {
        if (fs::exists(root / "bin" / name)) {
            return root / "bin" / name;
        }
    }
    return {};
}

/// pyenv's python3 is a script that chooses by these.
fs::path behind_shim(const fs::path& program, const Variables& caller) {
    if (program.parent_path().filename() != "shims") {
        return program;
    }
    const auto root = program.parent_path().parent_path();
    auto chosen = value_of(caller, "PYENV_VERSION");
    for (auto folder = fs::current_path(); chosen.empty() && folder.has_relative_path();
         folder = folder.parent_path()) {
        chosen = try_read_file(folder / ".python-version").value_or("");
    }
    const auto names =
        words(replace_all(chosen.empty() ? try_read_file(root / "version").value_or("") : chosen, ":", " "));
    const auto installed =
        names.empty() ? std::vector<fs::path>() : children_of(root / "versions", {names.front() + "*"});
    return installed.empty()
               ? "/usr/bin/python3"
               : (fs::exists(root / "versions" / names.front()) ? root / "versions" / names.front()
                                                                : installed.back()) /
                     "bin/python3";
}

void add_site(Place& place, const fs::path& folder) {
    if (std::error_code ignored; fs::is_directory(folder, ignored)) {
        add_once(place.sites, fs::canonical(folder));
    }
}

void add_sites_of(Place& place, const fs::path& root) {
    const auto python = "python" + place.python;
    for (const auto& folder :
         {root / "local/lib" / python / "dist-packages", root / "local/lib" / python / "site-packages",
          root / "lib" / python / "site-packages", root / "lib64" / python / "site-packages",
          root / "lib" / python / "dist-packages", root / "lib/python3/dist-packages"}) {
        add_site(place, folder);
    }
}

Place from_interpreter(const fs::path& program, fs::path root, const Variables& caller) {
    auto settings = parse_ini(try_read_file(root / "pyvenv.cfg").value_or(""), "=")[""];
    const auto real = program.empty() ? fs::path() : fs::canonical(program);
    const auto base = real.parent_path().parent_path();
    if (settings.empty() && !base.empty()) {
        root = base;
    }
    Place place{fs::canonical(root), program, version_in(real), {}};
    for (const auto& site : children_of(root / "lib", {"python3.*"})) {
        place.python = place.python.empty() ? version_in(site) : place.python;
    }

    for (const auto& folder : split(value_of(caller, "PYTHONPATH"), ':')) {
        add_site(place, folder);
    }
    if (!settings.empty()) {
        add_sites_of(place, root);
    }
    if (settings.empty() || lower(settings["include-system-site-packages"]) == "true") {
        if (value_of(caller, "PYTHONNOUSERSITE").empty()) {
            add_site(place, fmt::format("{}/.local/lib/python{}/site-packages", value_of(caller, "HOME"),
                                        place.python));
        }
        add_sites_of(place, base.empty() ? root : base);
    }
    return place;
}

/// WSL has C:\ at /mnt/c.
fs::path seen_from_wsl(const std::string& path) {
    return path.size() > 2 && path[1] == ':'
               ? "/mnt/" + lower(path.substr(0, 1)) + replace_all(path.substr(2), "\\", "/")
               : path;
}

/// For a venv or an installed Python, its interpreter or its site-packages.
std::optional<Place> on_windows(fs::path root) {
    for (const auto* last : {"", "python.exe", "scripts", "site-packages", "lib"}) {
        root = lower(root.filename().string()) == last ? root.parent_path() : root;
    }
    if (!fs::is_directory(root / "Lib/site-packages") || !interpreter_in(root).empty()) {
        return std::nullopt;
    }
    auto settings = parse_ini(try_read_input(root / "pyvenv.cfg").value_or(""), "=")[""];
    Place place{fs::canonical(root), {}, {}, {}, platform::Platform::windows_x86_64};
    if (const auto home = settings.empty() ? root : seen_from_wsl(settings["home"]);
        path_exists(home / "python.exe")) {
        place.home = fs::canonical(home);
    }
    place.python =
        Dotted::leading(settings[settings.contains("version") ? "version" : "version_info"]).first(2).str();
    for (const auto& dll : children_of(root, {"python3?*.dll"})) {
        place.python = "3." + Dotted::leading(cut(dll.stem().string(), "python3").second).str();
    }
    add_site(place, root / "Lib/site-packages");
    if (lower(settings["include-system-site-packages"]) == "true" && !place.home.empty()) {
        add_site(place, place.home / "Lib/site-packages");
    }
    return place;
}

Place from_site(const fs::path& site) {
    const auto python = version_in(site.parent_path());
    const auto root = python.empty() ? site : site.parent_path().parent_path().parent_path();
    return {root, python.empty() ? "" : interpreter_in(root, python), python, {site}};
}

} // namespace

Place find_place(const fs::path& given, const Variables& caller) {
    auto path = given;
    for (const auto* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        path = path.empty() ? fs::path(value_of(caller, name)) : path;
    }
    path = path.empty() ? behind_shim(find_program("python3", value_of(caller, "PATH")).value_or(""), caller)
                        : fs::absolute(path).lexically_normal();

    if (auto place = path.empty() ? std::nullopt : on_windows(path)) {
        return std::move(*place);
    }
    if (fs::is_regular_file(path) && path.filename().string().starts_with("python")) {
        return from_interpreter(path, path.parent_path().parent_path(), caller);
    }
    if (!children_of(path, {"*.dist-info"}).empty() ||
        (fs::is_directory(path) && contains(fs::canonical(path).filename().string(), "-packages"))) {
        return from_site(fs::canonical(path));
    }
    if (!path.empty() && (!interpreter_in(path).empty() || path_exists(path / "conda-meta") ||
                          path_exists(path / "pyvenv.cfg"))) {
        return from_interpreter(interpreter_in(path), path, caller);
    }
    throw Error(Code::bad_environment,
                path.empty()
                    ? "no environment is active, and there is no python3 on PATH"
                    : fmt::format("{} {}", path.string(),
                                  path_exists(path) ? "is not a Python environment" : "does not exist"),
                "name a venv, a conda environment, an interpreter or a site-packages folder");
}

} // namespace gpuenv::doctor
