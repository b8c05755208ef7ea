// An editable package is built as a wheel like any other, so its binaries are linked and checked in the
// prefix. The files that the wheel took unchanged from the folder are then left out, and Python is sent there
// for them. A build system's own editable wheel would leave the binaries in the user's folder, out of reach
// of both.
#include "prefix/generated.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"

namespace gpuenv::prefix {
namespace {

constexpr std::string_view finder =
#include "embedded/editable.py.inc"
    ;

/// What `import` needs to know of one editable package.
struct Ways {
    Strings roots;                              ///< for sys.path, where editors see them too
    std::map<std::string, std::string> modules; ///< that a path alone would not find, or not whole
};

/// Notes every package above a file that stays in the prefix.
void add_mixed(std::string_view file, const fs::path& place, Ways& ways) {
    for (auto folder = dir_name(file); !folder.empty(); folder = dir_name(folder)) {
        const auto inner = cut(folder, "/").second;
        ways.modules[replace_all(folder, "/", ".")] = (inner.empty() ? place : place / inner).string();
    }
}

void add_ways(const link::Package& package, const fs::path& folder, std::vector<Item>& items) {
    Ways ways;
    std::set<std::string> live;
    const auto place_of = [&](const sources::Provenance& origin) {
        return origin.place.empty() ? folder : folder / origin.place;
    };
    for (const auto& [top, origin] : package.origins) {
        live.insert(origin.files.begin(), origin.files.end());
        if (top.ends_with(".source")) {
            add_once(ways.roots, place_of(origin).string());
        } else if (base_name(origin.place) == top) {
            add_once(ways.roots, place_of(origin).parent_path().string());
        } else {
            ways.modules[std::string(cut(top, ".").first)] = place_of(origin).string();
        }
    }
    const auto own_path = [&](const Item& item) {
        return std::string(item.package == &package ? package.in_site(item.path) : "");
    };
    std::set<std::string> mixed;
    for (const auto& item : items) {
        const auto file = own_path(item);
        if (const auto origin = package.origins.find(std::string(cut(file, "/").first));
            origin != package.origins.end() && !live.contains(file)) {
            add_mixed(file, place_of(origin->second), ways);
            mixed.insert(origin->first);
        }
    }
    // A module that is sent here for a library may look here for its data too.
    std::erase_if(items, [&](const Item& item) {
        const auto file = own_path(item);
        return live.contains(file) &&
               (file.ends_with(".py") || !mixed.contains(std::string(cut(file, "/").first)));
    });

    // site.py reads a .pth file in the locale's encoding, and drops the spaces around a line.
    const auto is_plain = [](const std::string& path) {
        return !path.ends_with(' ') && std::ranges::all_of(path, [](char c) { return c >= ' ' && c <= '~'; });
    };
    const auto stem = "_gpuenv_editable_" + replace_all(package.pin.artifact.name, "-", "_");
    std::string pth;
    for (const auto& root : ways.roots) {
        pth += is_plain(root) ? root + "\n" : "";
    }
    if (!ways.modules.empty() || !std::ranges::all_of(ways.roots, is_plain)) {
        pth += "import " + stem + "\n";
        items.push_back(
            {package.site + stem + ".py", &package, nullptr,
             fmt::format("{}\n\ninstall({}, {})\n", finder, gpuenv::to_text(Json(ways.roots), false),
                         gpuenv::to_text(Json(ways.modules), false))});
    }
    items.push_back({package.site + stem + ".pth", &package, nullptr, pth});
}

/// As PEP 610 has it.
Json direct_url(const sources::Artifact& artifact, const std::optional<fs::path>& path, bool is_editable) {
    const auto reference = artifact.reference();
    Json json{{"url", path ? fetch::Url::of_file(*path).str() : std::string(cut(reference, "#").first)}};
    if (const auto* git = artifact.from<sources::FromGit>()) {
        const auto address = string_at(json, "url").substr(std::string_view("git+").size());
        const auto at = address.find('@', address.find('/', address.find("://") + 3));
        json["url"] = address.substr(0, at);
        json["vcs_info"] = {{"vcs", "git"}, {"commit_id", git->commit}};
        if (at != std::string::npos) {
            json["vcs_info"]["requested_revision"] = address.substr(at + 1);
        }
    } else if (artifact.is_archive()) {
        const auto digest = artifact.sha256.value().hex();
        json["archive_info"] = {{"hash", "sha256=" + digest}, {"hashes", {{"sha256", digest}}}};
    } else {
        json["dir_info"] = is_editable ? Json{{"editable", true}} : Json::object();
    }
    if (const auto inner = recipe::fragment_value(reference, "subdirectory"); !inner.empty()) {
        json["subdirectory"] = inner;
    }
    return json;
}

} // namespace

void add_origin(const link::Package& package, const recipe::Setup& setup, const Location& location,
                std::vector<Item>& items) {
    const auto& artifact = package.pin.artifact;
    auto path = recipe::local_path(artifact.reference(), setup.file.parent_path());
    // What is shipped must not depend on where the project lay.
    if (artifact.reference().empty() || (path && location.use != Location::Use::here)) {
        return;
    }
    path = path ? std::optional(artifact.is_archive() ? full_path(*path) : recipe::editable_folder(*path))
                : path;
    const bool is_editable = path && setup.editable.contains(*path);
    if (is_editable) {
        add_ways(package, *path, items);
    }
    const auto file = package.layout.dist_info + "/direct_url.json";
    std::erase_if(items, [&](const Item& item) { return item.path == file; });
    items.push_back(
        {file, &package, nullptr, gpuenv::to_text(direct_url(artifact, path, is_editable), false)});
}

} // namespace gpuenv::prefix
