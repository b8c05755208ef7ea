#include "prefix/generated.hpp"
#include "prefix/launchers.hpp"
#include "prefix/relocate.hpp"

namespace gpuenv::prefix {
namespace {

std::string row(const std::string& site, const std::string& path, std::string_view hash_and_size) {
    const auto relative = path.starts_with(site + "/") ? path.substr(site.size() + 1) : path_from(site, path);
    return fmt::format("{},{}\n",
                       relative.find_first_of(",\"") == std::string::npos
                           ? relative
                           : "\"" + replace_all(relative, "\"", "\"\"") + "\"",
                       hash_and_size);
}

std::string hash_and_size(std::string_view bytes) {
    return fmt::format("sha256={},{}", Sha256::of(bytes).base64url(), bytes.size());
}

/// A link or an edited library is listed without a hash, as the format allows: hashing it again
/// would be a second pass over gigabytes. So is a script in a pack, which changes when it is unpacked.
std::string record_text(const link::Package& package, const std::vector<const Item*>& files,
                        const Location& location) {
    const auto site = location.scheme().site();
    const auto own =
        try_read_file(package.contents->root / base_name(package.layout.dist_info) / "RECORD").value_or("");
    const auto rows = pypi::parse_record(own);
    std::unordered_map<std::string_view, std::string_view> published(rows.begin(), rows.end());
    std::string text;
    for (const auto* item : files) {
        const auto* node = item->node;
        const bool moves = location.use == Location::Use::pack &&
                           (node == nullptr ? contains(item->bytes, location.root) : !item->is_shared());
        if (node == nullptr && !moves) {
            text += row(site, item->path, hash_and_size(item->bytes));
        } else if (moves || item->is_link() ||
                   (node->facts != nullptr &&
                    (!item->is_shared() ||
                     package.contents->binaries.at(node->placement->member->path).edited()))) {
            text += row(site, item->path, ",");
        } else if (!item->is_shared()) {
            text += row(site, item->path,
                        hash_and_size(relocate_text(read_file(node->file), *node->placement, location)));
        } else {
            text += row(site, item->path,
                        published.try_emplace(node->placement->member->path, ",").first->second);
        }
    }
    return text + row(site, package.layout.dist_info + "/RECORD", ",");
}

/// So that pip and importlib.metadata find the name that a package stands in for.
void add_stand_in(const link::Package& package, const std::string& name, const std::string& site,
                  std::vector<Item>& items) {
    const auto& artifact = package.pin.artifact;
    const auto folder =
        fmt::format("{}/{}-{}.dist-info/", site, replace_all(name, "-", "_"), artifact.version);
    const auto metadata =
        fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\nSummary: Provided by {}\n", name,
                    artifact.version, artifact.name);
    items.push_back({folder + "METADATA", &package, nullptr, metadata});
    items.push_back(
        {folder + "RECORD", &package, nullptr,
         row(site, folder + "METADATA", hash_and_size(metadata)) + row(site, folder + "RECORD", ",")});
}

} // namespace

std::string entry_point_code(const sources::EntryPoint& point) {
    return fmt::format(
        "import sys\n\nfrom {} import {}\n\nif __name__ == \"__main__\":\n    sys.exit({}())\n", point.module,
        cut(point.attribute, ".").first, point.attribute);
}

std::string entry_point_script(const sources::EntryPoint& point, const Location& location) {
    return relocate::python_shebang(location.interpreter(), {}, location.mobility()) +
           entry_point_code(point);
}

void add_installer_files(const link::Environment& environment, const Location& location,
                         std::vector<Item>& items) {
    const auto launchers =
        location.scheme().is_windows() ? std::optional(Launchers(environment)) : std::nullopt;
    std::map<std::string, Item> scripts;
    for (const auto& package : environment.packages) {
        for (const auto& point : package.layout.entry_points) {
            auto script = launchers ? launchers->make(point)
                                    : Item{"bin/" + point.name, nullptr, nullptr,
                                           entry_point_script(point, location), true};
            script.package = &package;
            scripts[script.path] = script;
        }
        if (!package.layout.dist_info.empty()) {
            items.push_back({package.layout.dist_info + "/INSTALLER", &package, nullptr, "gpuenv\n"});
        }
    }
    std::erase_if(scripts, [](const auto& script) {
        return glob_matches("bin/python3*", script.first) || script.first == "bin/python";
    });
    std::erase_if(items, [&](const Item& item) { return scripts.contains(item.path); });
    for (auto& [path, script] : scripts) {
        items.push_back(std::move(script));
    }

    std::map<const link::Package*, std::vector<const Item*>> by_package;
    for (const auto& item : items) {
        by_package[item.package].push_back(&item);
    }
    const auto& packages = environment.packages;
    std::vector<std::vector<Item>> records(packages.size());
    parallel_for(packages.size(), core_count(), [&](std::size_t i) {
        const auto& package = packages[i];
        if (package.layout.dist_info.empty()) {
            return;
        }
        records[i].push_back({package.layout.dist_info + "/RECORD", &package, nullptr,
                              record_text(package, by_package.at(&package), location)});
        for (const auto& name : package.pin.stands_in_for) {
            add_stand_in(package, name, location.scheme().site(), records[i]);
        }
    });
    for (auto& each : records) {
        std::ranges::move(each, std::back_inserter(items));
    }
}

} // namespace gpuenv::prefix
