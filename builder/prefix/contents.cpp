#include "prefix/contents.hpp"

#include "elf/soname.hpp"
#include "prefix/python_files.hpp"
#include "prefix/record.hpp"
#include "prefix/startup.hpp"
#include "support/json.hpp"

namespace gpuenv::prefix {
namespace {

void check_root(const link::Environment& environment, const std::string& root) {
    failing_as("bad-prefix", [&] { relocate::check_root(root); });
    for (const auto& node : environment.tree.nodes()) {
        if (node.placement != nullptr &&
            node.placement->rewrite == sources::Placement::Rewrite::binary_placeholder &&
            root.size() > node.placement->placeholder.size()) {
            throw Error(Fault::input, "bad-prefix",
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

} // namespace

std::string lock_digest(const resolve::Lock& lock) {
    return "sha256:" + Sha256::of(to_text(lock)).hex();
}

std::string settings_digest(const recipe::Recipe& recipe) {
    Json settings{{"env", recipe.env},
                  {"strict", recipe.run_path == recipe::RunPathMode::strict},
                  {"imports", recipe.check_imports},
                  {"run", recipe.check_commands}};
    for (const auto& [name, build] : recipe.builds) {
        if (!build.env.empty()) {
            settings["build"][name] = build.env;
        }
    }
    return "sha256:" + Sha256::of(gpuenv::to_text(settings)).hex();
}

Strings cuda_patterns(const recipe::Cuda& cuda) {
    std::set<std::string> patterns;
    for (const auto& build : cuda.builds()) {
        patterns.insert(build.library->parts.begin(), build.library->parts.end());
        for (const auto& soname : build.sonames) {
            patterns.insert(elf::Soname::parse(soname).stem() + ".so*");
        }
    }
    return {patterns.begin(), patterns.end()};
}

std::vector<Item> list_contents(const link::Environment& environment, const link::Plan& plan,
                                const recipe::Recipe& recipe, const Location& location) {
    check_root(environment, location.root);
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
    add_startup_files(environment, plan, recipe, location, items);
    add_installer_files(environment, location, items);

    const auto recipe_folder = fs::canonical(fs::absolute(recipe.file).parent_path());
    const Record record{
        recipe.name,
        location.root,
        lock_digest(environment.lock),
        settings_digest(recipe),
        location.use == Location::Use::here ? recipe_folder.lexically_relative(location.root).string() : ".",
        recipe.env,
        cuda_patterns(environment.knowledge.cuda),
        environment.knowledge.driver_libraries,
        location.use == Location::Use::here ? recipe.sandbox : recipe::SandboxChoice(),
        location.spare,
        environment.lock.recipe_digest.hex()};
    items.push_back({.path = join_path(own_folder, "lock"), .bytes = to_text(environment.lock)});
    items.push_back(
        {.path = join_path(own_folder, "edits.json"), .bytes = gpuenv::to_text(edits_of(environment))});
    items.push_back({.path = std::string(record_file), .bytes = to_text(record)});
    items.push_back({.path = std::string(common::root_file), .bytes = location.root});
    return items;
}

} // namespace gpuenv::prefix
