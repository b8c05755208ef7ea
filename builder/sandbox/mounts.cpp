#include "sandbox/mounts.hpp"

#include "common/relative_path.hpp"

#include <unistd.h>

#include <set>

namespace gpuenv::sandbox {
namespace {

struct Mount {
    enum class Kind { bind, read_only, device, link, empty, scratch, folder, proc, dev };

    Kind kind;
    fs::path source = {};
};

using Kind = Mount::Kind;
/// A later one replaces an earlier, and the order of paths puts a folder before what is mounted within it.
using Mounts = std::map<fs::path, Mount>;

const std::map<Kind, std::string> option_of{
    {Kind::bind, "--bind"},    {Kind::read_only, "--ro-bind"}, {Kind::device, "--dev-bind"},
    {Kind::link, "--symlink"}, {Kind::empty, "--tmpfs"},       {Kind::scratch, "--tmpfs"},
    {Kind::folder, "--dir"},   {Kind::proc, "--proc"},         {Kind::dev, "--dev"}};

void add_bind(Mounts& mounts, const Bind& bind) {
    mounts[bind.target] = {bind.writable ? Kind::bind : Kind::read_only, bind.source};
}

/// The nearest mount at or above `path`.
Mounts::const_iterator mount_of(const Mounts& mounts, fs::path path) {
    while (!mounts.contains(path) && path.has_relative_path()) {
        path = path.parent_path();
    }
    return mounts.find(path);
}

bool shows_the_host(const Mounts& mounts, const fs::path& path) {
    const auto found = mount_of(mounts, path);
    return found != mounts.end() &&
           (found->second.kind == Kind::link || found->second.source == found->first);
}

Mounts base_system(const Host& host) {
    Mounts mounts{
        {"/proc", {Kind::proc}},
        {"/dev", {Kind::dev}},
        // Ranks that a scheduler starts one by one meet here, and so do the clients of MPS.
        {"/dev/shm", path_exists("/dev/shm") ? Mount{Kind::bind, "/dev/shm"} : Mount{Kind::scratch}},
        {"/tmp", {Kind::scratch}},
        {"/var/tmp", {Kind::folder}}};
    std::error_code ignored;
    for (const auto& folder : base_folders) {
        if (fs::is_symlink(folder, ignored)) {
            mounts[folder] = {Kind::link, fs::read_symlink(folder)};
        } else if (path_exists(folder)) {
            mounts[folder] = {Kind::read_only, folder};
        }
    }
    if (const auto resolver = real_path("/etc/resolv.conf"); !resolver.empty() && !in_base_system(resolver)) {
        mounts[resolver] = {Kind::read_only, resolver};
    }
    if (is_real_folder("/usr/local")) {
        mounts["/usr/local"] = {Kind::empty};
    }
    for (const auto& path : host.toolkit) {
        // A device cannot be opened through such a mount, and the loader passes over what it cannot open.
        mounts[path] =
            fs::is_directory(path, ignored) ? Mount{Kind::empty} : Mount{Kind::read_only, "/dev/null"};
    }
    return mounts;
}

void add_devices(Mounts& mounts, const Request& request, const Host& host) {
    for (const auto& device : request.devices ? host.devices : std::vector<fs::path>()) {
        mounts[device] = {Kind::device, device};
    }
    for (const int stream : {STDERR_FILENO, STDOUT_FILENO, STDIN_FILENO}) {
        // /dev/pts is a new one, so the terminal needs another name inside.
        if (const char* terminal = ::ttyname(stream)) {
            mounts["/dev/console"] = {Kind::device, terminal};
        }
    }
    for (const auto& service : request.devices ? host.services : std::vector<fs::path>()) {
        mounts[service] = {Kind::bind, service};
    }
}

void add_driver(Mounts& mounts, const Driver& driver) {
    if (driver.folder.empty()) {
        return;
    }
    for (const auto& file : driver.files) {
        // Links stay links, since the driver's version is in the name that they lead to.
        const auto real = fs::canonical(file);
        mounts[driver_inside / file.filename()] = {Kind::link, real.filename()};
        mounts[driver_inside / real.filename()] = {Kind::read_only, real};
    }
    mounts[fs::path(driver_inside) / driver_link_name] = {Kind::link, driver_soname};
}

/// Where the loader's cache says that the driver is, and the sandbox shows nothing else, it is the driver.
void honour_loader_cache(Mounts& mounts, const Driver& driver) {
    for (const auto& folder : driver.listed_in) {
        const auto above = mount_of(mounts, folder);
        if (above == mounts.end() || above->second.kind == Kind::empty ||
            above->second.kind == Kind::scratch) {
            for (const auto name : {driver_soname, driver_link_name}) {
                mounts[folder / name] = {Kind::link, fs::path(driver_inside) / name};
            }
        }
    }
}

void add_project(Mounts& mounts, const Request& request) {
    for (const auto& folder : request.project.folders) {
        const bool is_protected = std::ranges::any_of(request.binds, [&](const Bind& bind) {
            return !bind.writable && is_within(folder, bind.target);
        });
        const bool is_own = folder == request.folder || folder == request.project.top;
        if ((is_own || !is_protected) && !is_within(folder, request.prefix.target)) {
            mounts[folder] = {Kind::bind, folder};
        }
    }
}

void add_links(Mounts& mounts, const Request& request) {
    for (const auto& [place, target] : request.project.links) {
        if (!shows_the_host(mounts, place) && !is_within(place, request.prefix.target)) {
            mounts[place] = {Kind::link, target};
        }
    }
}

/// Entry by entry, so that the job keeps them when a rebuild puts others in their places on the host.
void add_prefix(Mounts& mounts, const Bind& prefix) {
    if (prefix.writable) {
        add_bind(mounts, prefix);
        return;
    }
    mounts[prefix.target] = {Kind::empty};
    for (const auto& entry : children_of(prefix.source)) {
        mounts[prefix.target / entry.filename()] = fs::is_symlink(entry)
                                                       ? Mount{Kind::link, fs::read_symlink(entry)}
                                                       : Mount{Kind::read_only, entry};
    }
}

/// What is bound at ~/x is looked for under the job's own $HOME, with all that is mounted within it.
void mirror_into_home(Mounts& mounts, const Request& request) {
    const auto own_home = real_home(request.caller);
    const auto shown = mounts;
    for (const auto& bind : own_home.empty() ? std::vector<Bind>() : request.binds) {
        for (const auto& home : {own_home, fs::path(value_of(request.caller, "HOME"))}) {
            const auto top = normal_path((request.home / bind.spelling.lexically_relative(home)).string());
            if (!is_within(bind.spelling, home) || full_path(top) != top) {
                continue;
            }
            for (const auto& [place, mount] : shown) {
                if (is_within(place, bind.target)) {
                    mounts[normal_path((top / place.lexically_relative(bind.target)).string())] = mount;
                }
            }
        }
    }
}

/// A project may lie below /tmp. The folders around it must not pass for the host's.
void fence_scratch(Mounts& mounts, const Request& request) {
    std::set<fs::path> places{real_home(request.caller)};
    for (const auto& [place, mount] : mounts) {
        places.insert(place.parent_path());
    }
    for (const auto& place : places) {
        if (const auto above = mount_of(mounts, place);
            above != mounts.end() && above->second.kind == Kind::scratch && above->first != place) {
            mounts[above->first / *place.lexically_relative(above->first).begin()] = {Kind::empty};
        }
    }
}

} // namespace

Strings mount_options(const Request& request, const Host& host) {
    auto mounts = base_system(host);
    add_devices(mounts, request, host);
    add_driver(mounts, host.driver);
    for (const auto& file : request.files) {
        add_bind(mounts, {file, file, false});
    }
    add_project(mounts, request);
    if (!request.bytecode.empty()) {
        add_bind(mounts, {request.bytecode, bytecode_inside});
    }
    if (request.home != "/tmp" && path_exists(request.home)) {
        add_bind(mounts, {request.home, request.home});
    }
    add_prefix(mounts, request.prefix);
    for (const auto& bind : request.binds) {
        add_bind(mounts, bind);
    }
    add_links(mounts, request);
    mirror_into_home(mounts, request);
    honour_loader_cache(mounts, host.driver);
    fence_scratch(mounts, request);

    Strings options;
    Strings sealing{"--remount-ro", "/"};
    for (const auto& [place, mount] : mounts) {
        options.push_back(option_of.at(mount.kind));
        if (!mount.source.empty()) {
            options.push_back(mount.source.string());
        }
        options.push_back(place.string());
        if (mount.kind == Kind::empty || mount.kind == Kind::dev) {
            append(sealing, {"--remount-ro", place.string()});
        }
    }
    append(options, sealing);
    return options;
}

} // namespace gpuenv::sandbox
