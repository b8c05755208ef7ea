#include "sandbox/sandbox.hpp"

#include <unistd.h>

namespace gpuenv::sandbox {
namespace {

constexpr const char* driver_inside = "/run/gpuenv/driver";
constexpr const char* bytecode_inside = "/run/gpuenv/bytecode";

/// What describes the user and the terminal, and the GPUs that a scheduler has granted.
const Strings kept_variables{"HOME",
                             "USER",
                             "LOGNAME",
                             "TERM",
                             "COLORTERM",
                             "NO_COLOR",
                             "TZ",
                             "LANG",
                             "LANGUAGE",
                             "LC_*",
                             "CUDA_VISIBLE_DEVICES",
                             "CUDA_DEVICE_ORDER",
                             "GPUENV_DRIVER_DIRS"};

/// bubblewrap's options for each place. A later one replaces an earlier, and the order of paths puts a
/// folder before what is mounted within it.
using Mounts = std::map<fs::path, Strings>;

void add_bind(Mounts& mounts, const Bind& bind) {
    mounts[bind.target] = {bind.writable ? "--bind" : "--ro-bind", bind.source.string()};
}

/// Accounts without a home of their own have / or a system folder as HOME.
fs::path home_inside(const Request& request) {
    std::error_code ignored;
    const auto home = fs::canonical(value_of(request.caller, "HOME"), ignored);
    return home.empty() || home == "/" || is_within(home, "/usr") || in_base_system(home) ? "/tmp" : home;
}

Mounts base_system(const Host& host) {
    Mounts mounts{{"/proc", {"--proc"}}, {"/dev", {"--dev"}}, {"/tmp", {"--tmpfs"}}, {"/var/tmp", {"--dir"}}};
    std::error_code ignored;
    for (const auto& folder : base_folders) {
        if (fs::is_symlink(folder, ignored)) {
            mounts[folder] = {"--symlink", fs::read_symlink(folder).string()};
        } else if (path_exists(folder)) {
            add_bind(mounts, {folder, folder, false});
        }
    }
    if (const auto resolver = fs::canonical("/etc/resolv.conf", ignored);
        !resolver.empty() && !in_base_system(resolver)) {
        add_bind(mounts, {resolver, resolver, false});
    }
    if (fs::is_directory(fs::symlink_status("/usr/local", ignored))) {
        mounts["/usr/local"] = {"--tmpfs"};
    }
    for (const auto& path : host.toolkit) {
        // A device cannot be opened through such a mount, and the loader passes over what it cannot open.
        mounts[path] =
            fs::is_directory(path, ignored) ? Strings{"--tmpfs"} : Strings{"--ro-bind", "/dev/null"};
    }
    return mounts;
}

Strings bubblewrap_options(const Request& request, const Host& host) {
    auto mounts = base_system(host);
    mounts[home_inside(request)] = {"--tmpfs"};
    for (const auto& device : request.devices ? host.devices : std::vector<fs::path>()) {
        mounts[device] = {"--dev-bind", device.string()};
    }
    for (const int stream : {STDERR_FILENO, STDOUT_FILENO, STDIN_FILENO}) {
        // /dev/pts is a new one, so the terminal needs another name inside.
        if (const char* terminal = ::ttyname(stream)) {
            mounts["/dev/console"] = {"--dev-bind", terminal};
        }
    }
    for (const auto& file : host.driver_files) {
        // Links stay links, since the driver's version is in the name that they lead to.
        const auto real = fs::canonical(file);
        mounts[driver_inside / file.filename()] = {"--symlink", real.filename().string()};
        add_bind(mounts, {real, driver_inside / real.filename(), false});
    }
    if (!request.bytecode.empty()) {
        add_bind(mounts, {request.bytecode, bytecode_inside});
    }
    const auto& folder = request.folder;
    // Binding one of these would undo the sandbox. A project in /usr/src is another matter.
    const bool is_system =
        has(base_folders, folder) || has(Strings{"/", "/dev", "/proc", "/usr/local"}, folder);
    if (!is_system && !is_within(folder, request.prefix.target)) {
        add_bind(mounts, {folder, folder});
    }
    add_bind(mounts, request.prefix);
    for (const auto& bind : request.binds) {
        add_bind(mounts, bind);
    }

    Strings options;
    if (!request.network) {
        options.emplace_back("--unshare-net");
    }
    for (const auto& [place, how] : mounts) {
        append(options, how);
        options.push_back(place.string());
    }
    return options;
}

void extend(std::string& search_path, const std::string& folder) {
    search_path += (search_path.empty() ? "" : ":") + folder;
}

Variables variables_inside(const Request& request, const Host& host, bool isolated) {
    Variables variables{{"PATH", "/usr/bin:/bin:/usr/sbin:/sbin"}, {"PWD", request.folder.string()}};
    for (const auto& [name, value] : request.caller) {
        if (any_glob_matches(kept_variables, name)) {
            variables[name] = value;
        }
    }
    if (isolated) {
        variables["HOME"] = home_inside(request).string();
        if (!request.bytecode.empty()) {
            variables["PYTHONPYCACHEPREFIX"] = bytecode_inside;
        }
    }
    for (const auto& [name, value] : request.variables) {
        variables[name] = value;
    }
    variables["PATH"].insert(0, (request.prefix.target / "bin:").string());
    if (!host.driver_folder.empty()) {
        const auto driver = isolated ? driver_inside : host.driver_folder.string();
        extend(variables["LD_LIBRARY_PATH"], driver);
        extend(variables["PATH"], driver);
    }
    return variables;
}

} // namespace

Sandbox::Sandbox(const Request& request) : folder_(request.folder) {
    const auto host = survey_host(request.caller, request.names);
    const auto path = request.caller.contains("PATH") ? request.caller.at("PATH") : "/usr/bin:/bin";
    if (const auto bubblewrap = find_program("bwrap", path)) {
        auto options = bubblewrap_options(request, host);
        auto made = Namespaces::make(*bubblewrap, options);
        // Root keeps its rights over other users' files unless it needs a user namespace, as in a container.
        if (::geteuid() == 0 && std::holds_alternative<std::string>(made)) {
            options.emplace_back("--unshare-user");
            made = Namespaces::make(*bubblewrap, options);
        }
        if (auto* namespaces = std::get_if<Namespaces>(&made)) {
            namespaces_ = std::move(*namespaces);
        } else {
            refusal_ = std::get<std::string>(made);
        }
    }
    variables_ = variables_inside(request, host, isolated());
}

Finding Sandbox::obstacle(std::string_view consequence) const {
    const bool missing = refusal_.empty();
    return {Severity::warning,
            "no-sandbox",
            fmt::format("there is no sandbox here, so {}\n{}", consequence,
                        missing ? "bubblewrap (bwrap) is not on PATH" : refusal_),
            {},
            missing ? "install the bubblewrap package"
            : contains(refusal_, "Read-only file system")
                ? "give --bind a target outside the prefix and the base system, which are read-only"
                : "allow unprivileged user namespaces; a container needs a profile that permits them"};
}

Launch Sandbox::launch(Strings command) const {
    return {std::move(command), variables_, folder_, [this] { return !namespaces_ || namespaces_->join(); }};
}

} // namespace gpuenv::sandbox
