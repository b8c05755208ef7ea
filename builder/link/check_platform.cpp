#include "link/imports.hpp"
#include "link/verdict.hpp"
#include "store/binaries.hpp"

namespace gpuenv::link {
namespace {

struct Foreign {
    const Node* node;
    std::string platform;
};

std::vector<Foreign> foreign_files(const Environment& environment, const Package& package) {
    std::vector<Foreign> found;
    for (const auto& file : package.layout.files) {
        const auto* node = file.member->elf || store::is_library_name(file.path)
                               ? environment.tree.find(file.path)
                               : nullptr;
        if (node == nullptr || node->package != &package || node->facts != nullptr || !node->link.empty()) {
            continue;
        }
        if (auto platform = store::foreign_platform(node->file, environment.lock.target.platform);
            !platform.empty()) {
            found.push_back({node, std::move(platform)});
        }
    }
    return found;
}

/// A package may carry one copy for each platform, or fall back on Python.
bool is_certainly_loaded(const Environment& environment, const Node& node, const Imports& imports) {
    const auto& package = *node.package;
    const auto name = base_name(node.path);
    const auto module = join_path(dir_name(package.in_site(node.path)), cut(name, ".").first);
    const bool is_asked_for =
        imports.modules.contains(module) ||
        any_glob_matches(package.facts.loads, Environment::own_path(node)) ||
        std::ranges::any_of(imports.opened, [&](const auto& each) { return base_name(each) == name; });
    const bool has_twin = std::ranges::any_of(package.binaries, [&](const Node* own) {
        return cut(base_name(own->path), ".").first == cut(name, ".").first;
    });
    return is_asked_for && !has_twin && environment.tree.find(package.site + module + ".py") == nullptr &&
           environment.tree.find(package.site + module + "/__init__.py") == nullptr;
}

void check_foreign(const Environment& environment, const Package& package, Verdict& verdict) {
    const auto files = foreign_files(environment, package);
    if (files.empty()) {
        return;
    }
    const auto imports = follow_imports(environment, package);
    const auto loaded = std::ranges::find_if(
        files, [&](const Foreign& file) { return is_certainly_loaded(environment, *file.node, imports); });
    const auto& [node, platform] = loaded != files.end() ? *loaded : files.front();
    const bool is_mislabelled = package.binaries.empty() && package.pin.artifact.file.ends_with(".whl") &&
                                !package.pin.artifact.file.ends_with("-any.whl");
    const auto severity = loaded != files.end() ? Severity::error
                          : is_mislabelled      ? Severity::warning
                                                : Severity::note;
    verdict.report(
        package,
        {severity, Code::foreign_binary,
         fmt::format("{} has a binary for {}, which cannot be loaded on {}\nin {}{}", package.title(),
                     platform, to_string(environment.lock.target.platform), Environment::own_path(*node),
                     files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : ""),
         node->path,
         severity == Severity::note ? "" : "use a release whose wheel was really built for this platform"});
}

void check_macos(const Dotted& oldest, const Package& package, Verdict& verdict) {
    auto binaries = package.binaries;
    std::erase_if(binaries, [&](const Node* node) {
        return node->facts->oldest_system <= oldest ||
               any_glob_matches(package.facts.optional, Environment::own_path(*node));
    });
    if (binaries.empty()) {
        return;
    }
    const auto& newest =
        *std::ranges::max(binaries, {}, [](const Node* node) { return node->facts->oldest_system; });
    const auto needed = newest.facts->oldest_system.str();
    verdict.report(
        package,
        Finding::error(Code::macos_too_old,
                       fmt::format("{} was built for macOS {}, and the target has {}\nin {}", package.title(),
                                   needed, oldest.str(), Environment::own_path(newest)),
                       fmt::format("set `macos: \"{}\"` under `target` if all your Macs have it", needed),
                       newest.path));
}

} // namespace

void check_platform(const Environment& environment, Verdict& verdict) {
    for (const auto& package : environment.packages) {
        if (package.is(Ecosystem::pypi)) {
            check_foreign(environment, package, verdict);
            check_macos(environment.lock.target.macos, package, verdict);
        }
    }
}

} // namespace gpuenv::link
