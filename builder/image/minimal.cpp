#include "image/minimal.hpp"

#include "prefix/writer.hpp"
#include "support/bytes.hpp"

namespace gpuenv::image {
namespace {

constexpr std::string_view arm_lock_text =
#include "embedded/base.linux-aarch64.lock.inc"
    ;
constexpr std::string_view lock_text =
#include "embedded/base.lock.inc"
    ;

constexpr unsigned first_user = 1000;
const std::string users = "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/:/bin/false\n";
const std::string groups = "root:x:0:\nnogroup:x:65534:\n";

/// Where a package's file goes; empty for the many that are left out.
std::string place_of(const std::string& path, const platform::Facts& system) {
    const auto sysroot = fmt::format("{}/sysroot/", system.conda_triplet);
    if (!path.starts_with(sysroot)) {
        static const Strings kept{"bin/*",
                                  "libexec/*",
                                  "lib/libreadline.so.*",
                                  "lib/libtinfo*.so.*",
                                  "lib/libgcc_s.so.1",
                                  "share/zoneinfo/*",
                                  "share/terminfo/?/xterm*",
                                  "share/terminfo/?/screen*",
                                  "share/terminfo/?/tmux*",
                                  "share/terminfo/?/vt100",
                                  "share/terminfo/?/linux",
                                  "share/terminfo/?/dumb"};
        static const Strings dropped{"bin/*-config", "bin/*.cfg", "bin/bashbug"};
        if (path == "ssl/cacert.pem") {
            return "etc/ssl/certs/ca-certificates.crt";
        }
        return any_glob_matches(kept, path) && !any_glob_matches(dropped, path) ? "usr/" + path : "";
    }
    auto inner = path.substr(sysroot.size());
    if (inner.starts_with("lib64/") || inner == "sbin/ldconfig") {
        return "usr/" + inner;
    }
    if (inner.starts_with("usr/lib64/locale/C.utf8/")) {
        return replace_all(inner, "lib64", "lib");
    }
    return has(Strings{"usr/bin/getconf", "usr/bin/getent", "usr/bin/ldd", "usr/bin/locale"}, inner) ? inner
                                                                                                     : "";
}

/// The loader could do without it, but `ldconfig -p` cannot, and Python and Triton find libraries by that.
std::string loader_cache(const std::set<std::string, std::greater<>>& names, const platform::Facts& system) {
    constexpr std::uint32_t header_size = 48;
    constexpr std::uint32_t entry_size = 24;
    constexpr std::uint32_t little_endian = 2;
    const std::string folder = "/lib64/";
    const auto count = static_cast<std::uint32_t>(names.size());
    std::string entries;
    std::string strings;
    for (const auto& name : names) {
        const auto path = static_cast<std::uint32_t>(header_size + count * entry_size + strings.size());
        entries += bytes_of(std::array<std::uint32_t, 6>{
            system.cache_flags, path + static_cast<std::uint32_t>(folder.size()), path});
        strings += folder + name + '\0';
    }
    return "glibc-ld.so.cache1.1" +
           bytes_of(std::array<std::uint32_t, 7>{count, static_cast<std::uint32_t>(strings.size()),
                                                 little_endian}) +
           entries + strings;
}

void add_skeleton(const platform::Facts& system, std::vector<Entry>& entries) {
    if (dir_name(system.loader) == "lib") {
        entries.push_back(
            Entry::link(join_path("usr", system.loader), join_path("../lib64", base_name(system.loader))));
    }
    // Where the base has none of its own, the environment's serve.
    for (const std::string program : {"usr/bin/bash", "usr/bin/env"}) {
        if (std::ranges::find(entries, program, &Entry::path) == entries.end()) {
            entries.push_back(
                Entry::link(program, fmt::format("/{}/bin/{}", environment_folder, base_name(program))));
        }
    }
    for (const auto* folder :
         {"dev", "etc", "etc/ld.so.conf.d", "home", "mnt", "opt", "proc", "run", "sys", "usr", "usr/bin",
          "usr/lib", "usr/lib64", "usr/local", "usr/local/bin", "usr/sbin", "var"}) {
        entries.push_back(Entry::folder(folder));
    }
    append(entries,
           {Entry::folder("root", 0700), Entry::folder("tmp", 01777), Entry::folder("var/tmp", 01777),
            Entry::link("bin", "usr/bin"), Entry::link("sbin", "usr/sbin"), Entry::link("lib", "usr/lib"),
            Entry::link("lib64", "usr/lib64"), Entry::link("usr/bin/sh", "bash"),
            Entry::link("etc/ssl/cert.pem", "certs/ca-certificates.crt"),
            Entry::link("etc/localtime", "../usr/share/zoneinfo/UTC"), Entry::text("etc/passwd", users),
            Entry::text("etc/group", groups),
            Entry::text("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
            Entry::text("etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n"),
            // Container runtimes mount the driver where the host has it, or in /usr/lib64.
            Entry::text("etc/ld.so.conf.d/nvidia.conf",
                        fmt::format("/usr/lib/{}\n/usr/local/nvidia/lib64\n", system.triplet)),
            Entry::text("etc/os-release", "ID=gpuenv\nNAME=gpuenv\nPRETTY_NAME=\"gpuenv minimal\"\n")});
}

} // namespace

lock::Lock minimal_lock(platform::Platform platform) {
    return lock::parse_lock(platform == platform::usual ? lock_text : arm_lock_text, "base.lock");
}

Layer minimal_layer(const link::Environment& packages, const fs::path& scratch) {
    const auto& system = about(packages.lock.target.platform);
    std::vector<prefix::Item> items;
    for (const auto& node : packages.tree.nodes()) {
        if (const auto place = place_of(node.path, system); !place.empty()) {
            items.push_back({place, node.package, &node, {}, node.placement->member->executable});
        }
    }
    prefix::write_items(items, {"/usr", {}}, scratch);

    Layer layer{"minimal base"};
    std::set<std::string, std::greater<>> libraries;
    for (const auto& item : items) {
        if (!item.is_link()) {
            layer.entries.push_back(Entry::hashed(item.path, scratch / item.path, item.executable));
        } else if (const auto* target = packages.tree.open(item.node->path);
                   target != nullptr && !place_of(target->path, system).empty()) {
            layer.entries.push_back(Entry::link(item.path, item.node->link));
        }
        if (item.path.starts_with("usr/lib64/lib")) {
            libraries.emplace(base_name(item.path));
        }
    }
    for (const auto& package : packages.packages) {
        for (const auto& member : package.contents->members) {
            if (const auto name = cut(member.path, "info/licenses/").second;
                !name.empty() && member.link.empty()) {
                layer.entries.push_back(
                    Entry::text(fmt::format("usr/share/licenses/{}/{}", package.pin.artifact.name, name),
                                package.contents->read(member.path)));
            }
        }
    }
    layer.entries.push_back(Entry::text("etc/ld.so.cache", loader_cache(libraries, system)));
    add_skeleton(system, layer.entries);
    return layer;
}

std::vector<Entry> minimal_account(const std::string& user) {
    const auto [given_name, given_group] = cut(user, ":");
    const auto id = static_cast<unsigned>(parse_number(given_name).value_or(first_user));
    const auto group_id = static_cast<unsigned>(parse_number(given_group).value_or(id));
    const auto name = parse_number(given_name) ? "user" : std::string(given_name);
    if (name.empty() || id == 0 || contains("\n" + users, "\n" + name + ":")) {
        return {};
    }
    auto home = Entry::folder("home/" + name);
    home.user = id;
    home.group = group_id;
    return {home,
            Entry::text("etc/passwd",
                        users + fmt::format("{0}:x:{1}:{2}::/home/{0}:/bin/bash\n", name, id, group_id)),
            Entry::text("etc/group",
                        groups +
                            fmt::format("{}:x:{}:\n",
                                        given_group.empty() || parse_number(given_group) ? name : given_group,
                                        group_id))};
}

} // namespace gpuenv::image
