#include "sources/pypi/wheel.hpp"

#include "archive/zip.hpp"
#include "sources/pypi/metadata.hpp"
#include "sources/pypi/name.hpp"
#include "support/ini.hpp"

namespace gpuenv::pypi {
namespace {

using sources::Placement;

std::string find_dist_info(const sources::Artifact& artifact, const sources::Unpacked& unpacked) {
    for (const auto& member : unpacked.members) {
        if (is_dist_info_file(member.path, "METADATA") &&
            normal_name(member.path).starts_with(artifact.name + "-")) {
            return std::string(dir_name(member.path));
        }
    }
    throw archive_error(fmt::format("{} has no .dist-info folder for {}", artifact.file, artifact.name));
}

void check_wheel_version(const sources::Artifact& artifact, const fs::path& file) {
    const auto headers = parse_headers(try_read_file(file).value_or(""));
    const auto version = headers.find("wheel-version");
    if (version == headers.end() || Dotted::leading(version->second)[0] != 1) {
        throw archive_error(fmt::format("{} is not a wheel of format version 1", artifact.file));
    }
}

Placement place_data(const archive::Member& member, std::string_view inside, const std::string& project,
                     const sources::Scheme& scheme) {
    const auto [kind, path] = cut(inside, "/");
    const std::map<std::string_view, std::string> folders{{"purelib", scheme.site()},
                                                          {"platlib", scheme.site()},
                                                          {"scripts", scheme.scripts()},
                                                          {"headers", join_path(scheme.headers(), project)},
                                                          {"data", ""}};
    const auto folder = folders.find(kind);
    if (folder == folders.end() || path.empty()) {
        throw archive_error(fmt::format("{} is in no folder of the wheel format", member.path));
    }
    return {join_path(folder->second, path), &member,
            kind == "scripts" && !member.elf ? Placement::Rewrite::shebang : Placement::Rewrite::none};
}

} // namespace

bool is_dist_info_file(std::string_view path, std::string_view file) {
    const auto [folder, rest] = cut(path, "/");
    return rest == file && folder.ends_with(".dist-info");
}

void unpack_wheel(Stream& archive, archive::TreeWriter& tree) {
    const auto entries = archive::stream_zip(archive, [&](const std::string& name, Stream& contents) {
        tree.add_file(RelativePath::parse(name), contents, false);
    });
    for (const auto& entry : entries) {
        if (!entry.is_folder() &&
            (entry.is_executable() || cut(entry.name, ".data/").second.starts_with("scripts/"))) {
            tree.make_executable(RelativePath::parse(entry.name));
        }
    }
}

sources::Layout wheel_layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                             const sources::Scheme& scheme) {
    const auto dist_info = find_dist_info(artifact, unpacked);
    check_wheel_version(artifact, unpacked.root / dist_info / "WHEEL");
    const auto site = scheme.site();

    sources::Layout layout;
    layout.dist_info = join_path(site, dist_info);
    for (const auto& member : unpacked.members) {
        const auto [top, inside] = cut(member.path, "/");
        if (top == dist_info && (inside == "RECORD" || inside == "INSTALLER")) {
            continue;
        }
        if (top.ends_with(".data") && !inside.empty()) {
            layout.files.push_back(place_data(member, inside, artifact.name, scheme));
        } else {
            layout.files.push_back({join_path(site, member.path), &member});
        }
    }
    auto entry_points =
        parse_ini(try_read_file(unpacked.root / dist_info / "entry_points.txt").value_or(""), "=");
    for (const auto* group : {"console_scripts", "gui_scripts"}) {
        for (const auto& [name, target] : entry_points[group]) {
            layout.entry_points.push_back(sources::parse_entry_point(name, target));
            layout.entry_points.back().has_window = group == std::string_view("gui_scripts");
        }
    }
    return layout;
}

} // namespace gpuenv::pypi
