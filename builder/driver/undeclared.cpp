#include "driver/undeclared.hpp"

#include "link/imports.hpp"

namespace gpuenv::driver {
namespace {

/// The names at the top of site-packages, and one level below for the folders that packages share.
std::set<std::string> installed_modules(const link::Environment& environment) {
    std::set<std::string> modules;
    for (const auto& package : environment.packages) {
        for (const auto& file : package.layout.files) {
            const auto [top, rest] = cut(package.in_site(file.path), "/");
            modules.emplace(cut(top, ".").first);
            modules.insert(join_path(top, cut(rest, "/").first));
        }
    }
    return modules;
}

/// A package may put its vendored modules on the path.
bool has_own_copy(const link::Package& package, const std::string& module) {
    return std::ranges::any_of(package.layout.files, [&](const auto& file) {
        return file.path.ends_with("/" + module + "/__init__.py") ||
               file.path.ends_with("/" + module + ".py");
    });
}

/// The modules imported by each package that is asked for, or that such a one certainly imports. Any other
/// may be a plugin that is only loaded where what it imports is there.
std::map<const link::Package*, std::set<std::string>> imports_in_use(const link::Environment& environment) {
    std::map<const link::Package*, std::set<std::string>> imports;
    std::set<std::string> all;
    const auto is_in_use = [&](const link::Package& package) {
        return package.pin.is_direct() ||
               std::ranges::any_of(link::top_modules(package), [&](const std::string& module) {
                   return all.contains(replace_all(module, ".", "/"));
               });
    };
    for (bool has_grown = true; std::exchange(has_grown, false);) {
        for (const auto& package : environment.packages) {
            if (package.is(Ecosystem::pypi) && !imports.contains(&package) && is_in_use(package)) {
                const auto& modules = imports[&package] = link::follow_imports(environment, package).modules;
                all.insert(modules.begin(), modules.end());
                has_grown = true;
            }
        }
    }
    return imports;
}

} // namespace

std::vector<lock::Repair> undeclared_imports(const link::Environment& environment,
                                             const resolve::Problem& problem) {
    if (about(environment.lock.target.platform).is_linux()) {
        return {};
    }
    const auto& names = environment.knowledge.python;
    const auto installed = installed_modules(environment);
    std::vector<lock::Repair> repairs;
    for (const auto& [package, imported] : imports_in_use(environment)) {
        const auto& own = package->pin.artifact;
        for (const auto& [module, provider] : names.modules) {
            const auto path = replace_all(module, ".", "/");
            const auto removed = names.removed.find(module);
            const bool is_standard = removed != names.removed.end() &&
                                     Dotted::leading(environment.lock.python()) < removed->second;
            const bool is_settled =
                has(problem.spec.exclude, provider.name) ||
                (provider.specifiers.empty() && environment.package(provider.name) != nullptr) ||
                std::ranges::any_of(problem.repairs, [&, name = provider.name](const lock::Repair& repair) {
                    const auto* add = std::get_if<lock::Add>(&repair.change);
                    return add != nullptr && add->requirement.name == name && repair.package == own.name;
                });
            if (imported.contains(path) && !installed.contains(path) && !is_standard && !is_settled &&
                !has_own_copy(*package, path)) {
                repairs.push_back(
                    {lock::Add{provider}, own.name, own.version, fmt::format("it imports {}", module)});
            }
        }
    }
    return repairs;
}

} // namespace gpuenv::driver
