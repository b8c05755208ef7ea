#include "prefix/contents.hpp"

#include "binary/soname.hpp"
#include "prefix/generated.hpp"
#include "prefix/record.hpp"
#include "support/json.hpp"

namespace gpuenv::prefix {
namespace {

void check_root(const link::Environment& environment, const std::string& root) {
    relocate::check_root(root);
    for (const auto& node : environment.tree.nodes()) {
        if (node.placement != nullptr &&
            node.placement->rewrite == sources::Placement::Rewrite::binary_placeholder &&
            root.size() > node.placement->placeholder.size()) {
            throw Error(Code::bad_prefix,
                        fmt::format("the prefix's path is {} bytes long, and {} has room for {}", root.size(),
                                    node.package->title(), node.placement->placeholder.size()),
                        "choose another place with --prefix");
        }
    }
}

Json edits_of(const link::Environment& environment) {
    Json edits = Json::array();
    for (const auto& node : environment.tree.nodes()) {
        Json edit;
        if (node.placement == nullptr) {
            edit["alias-of"] = node.link;
        }
        if (node.facts != nullptr) {
            const auto& stored = node.package->contents->binaries.at(node.placement->member->path);
            if (stored.original_run_path != node.run_path) {
                edit["run-path"] = {{"from", stored.original_run_path.str()}, {"to", node.run_path.str()}};
            }
            if (stored.stack_cleared) {
                edit["executable-stack"] = "cleared";
            }
        }
        if (edit.empty()) {
            continue;
        }
        edits.push_back({{"path", node.path}, {"package", node.package->pin.artifact.name}});
        edits.back().update(edit);
    }
    return {{"format", 1}, {"edits", edits}};
}

std::vector<Item> packages_items(const link::Environment& environment, const recipe::Setup& setup,
                                 const Location& location) {
    std::vector<Item> items;
    items.reserve(environment.tree.nodes().size() + 8 * environment.packages.size());
    for (const auto& node : environment.tree.nodes()) {
        if (cut(node.path, "/").first != own_folder) {
            items.push_back({node.path,
                             node.package,
                             &node,
                             {},
                             node.placement != nullptr && node.placement->member->executable});
        }
    }
    for (const auto& package : environment.packages) {
        if (package.is_read()) {
            add_origin(package, setup, location, items);
        }
    }
    return items;
}

Item record_item(const link::Environment& environment, const recipe::Setup& setup, const Location& location) {
    const auto recipe_folder = fs::canonical(fs::absolute(setup.file).parent_path());
    const Record record{
        setup.name,
        location.root,
        lock_digest(environment.lock),
        settings_digest(setup),
        location.use == Location::Use::here ? recipe_folder.lexically_relative(location.root).string() : ".",
        setup.env,
        cuda_patterns(environment.knowledge.cuda),
        environment.knowledge.driver_libraries,
        location.use == Location::Use::here ? setup.sandbox : recipe::SandboxChoice(),
        location.spare,
        setup.spec_digest,
        setup.selection,
        mapped(setup.editable, [](const fs::path& folder) { return folder.string(); })};
    return {.path = std::string(record_file), .bytes = to_text(record)};
}

} // namespace

std::string lock_digest(const lock::Lock& lock) {
    return "sha256:" + Sha256::of(to_text(lock)).hex();
}

std::string settings_digest(const recipe::Setup& setup) {
    Json settings{{"env", setup.env},
                  {"strict", setup.run_path == recipe::RunPathMode::strict},
                  {"imports", setup.check_imports},
                  {"run", setup.check_commands}};
    if (!setup.check_code.empty()) {
        settings["code"] = setup.check_code;
    }
    if (const auto& selection = setup.selection; !selection.is_default()) {
        settings["selection"] = Json::array({selection.target, selection.with, selection.without});
    }
    for (const auto& folder : setup.editable) {
        settings["editable"].push_back(Sha256::of(folder.string()).hex());
    }
    if (!setup.build_env.empty()) {
        settings["build"] = setup.build_env;
    }
    return "sha256:" + Sha256::of(gpuenv::to_text(settings) + setup.knowledge).hex();
}

Strings cuda_patterns(const recipe::Cuda& cuda) {
    std::set<std::string> patterns;
    for (const auto& build : cuda.builds()) {
        patterns.insert(build.library->parts.begin(), build.library->parts.end());
        for (const auto& soname : build.sonames) {
            patterns.insert(binary::Soname::parse(soname).stem() + ".so*");
        }
    }
    return {patterns.begin(), patterns.end()};
}

std::vector<Item> list_contents(const link::Environment& environment, const link::Plan& plan,
                                const recipe::Setup& setup, const Location& location) {
    check_root(environment, location.root);
    auto items = packages_items(environment, setup, location);
    location.scheme().is_windows() ? add_windows_startup_files(environment, plan, setup, items)
                                   : add_startup_files(environment, plan, setup, location, items);
    add_installer_files(environment, location, items);
    items.push_back({.path = join_path(own_folder, "lock"), .bytes = to_text(environment.lock)});
    if (location.scheme().is_windows()) {
        return items; // no gpuenv runs there to read the rest
    }

    items.push_back(
        {.path = join_path(own_folder, "edits.json"), .bytes = gpuenv::to_text(edits_of(environment))});
    items.push_back(record_item(environment, setup, location));
    items.push_back({.path = std::string(common::root_file), .bytes = location.root});
    std::string built;
    for (const auto& package : environment.packages) {
        built += package.pin.artifact.is_source() ? package.contents->sha256.hex() + "\n" : "";
    }
    if (!built.empty() && location.use == Location::Use::here) {
        items.push_back({.path = std::string(built_file), .bytes = built});
    }
    return items;
}

std::vector<Item> list_additions(const link::Environment& environment, const recipe::Setup& setup,
                                 const Location& location) {
    auto items = packages_items(environment, setup, location);
    add_installer_files(environment, location, items);
    items.push_back({.path = join_path(own_folder, "lock"), .bytes = to_text(environment.lock)});
    items.push_back(record_item(environment, setup, location));
    for (const auto* name : {"built", "edits.json", "root", "sources.json"}) {
        if (auto bytes = try_read_file(fs::path(location.root) / own_folder / name)) {
            items.push_back({.path = join_path(own_folder, name), .bytes = std::move(*bytes)});
        }
    }
    return items;
}

} // namespace gpuenv::prefix
