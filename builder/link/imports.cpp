#include "link/imports.hpp"

#include "link/python_source.hpp"
#include "support/encoding.hpp"

namespace gpuenv::link {
namespace {

bool is_identifier(std::string_view text) {
    return !text.empty() && !is_digit(text.front()) &&
           std::ranges::all_of(text, [](char c) { return is_alnum(c) || c == '_'; });
}

} // namespace

Strings top_modules(const Package& package) {
    if (package.facts.imports) {
        return *package.facts.imports;
    }
    std::set<std::string> modules;
    for (const auto& file : package.layout.files) {
        const auto path = package.in_site(file.path);
        const auto name = base_name(path);
        if (name == "__init__.py") {
            modules.emplace(dir_name(path));
        } else if (name == path && (name.ends_with(".py") || name.ends_with(".pyd") ||
                                    (name.ends_with(".so") && !name.starts_with("lib")))) {
            modules.emplace(cut(name, ".").first);
        }
    }
    Strings tops;
    for (const auto& path : modules) {
        const bool nested = std::ranges::any_of(
            tops, [&](const std::string& top) { return path.starts_with(replace_all(top, ".", "/") + "/"); });
        if (!nested && std::ranges::all_of(split(path, '/'), is_identifier)) {
            tops.push_back(replace_all(path, "/", "."));
        }
    }
    // Of several, the one named like the project is the front door; the others may be tests or helpers.
    const auto own = std::ranges::find_if(tops, [&](const std::string& top) {
        return replace_all(replace_all(lower(top), "_", "-"), ".", "-") == package.pin.artifact.name;
    });
    if (own != tops.end()) {
        return {*own};
    }
    // A project's own folder often lacks __init__.py, and the parts that have one are no front door.
    if (const auto space = replace_all(package.pin.artifact.name, "-", "_");
        std::ranges::any_of(tops, [&](const std::string& top) { return top.starts_with(space + "."); })) {
        return {space};
    }
    std::erase_if(tops, [](const std::string& top) {
        return any_glob_matches(
            {"_*", "test*", "doc*", "example*", "benchmark*", "scripts", "tools", "setup"}, top);
    });
    return tops;
}

Imports follow_imports(const Environment& environment, const Package& package) {
    const auto& site = package.site;
    Imports imports;
    auto& seen = imports.modules = {""};
    auto queue =
        mapped(top_modules(package), [](const auto& module) { return replace_all(module, ".", "/"); });
    while (!queue.empty()) {
        const auto module = std::move(queue.back());
        queue.pop_back();
        if (!seen.insert(module).second) {
            continue;
        }
        queue.emplace_back(dir_name(module));
        const auto stem = site + module + ".";
        for (const auto* binary : package.binaries) {
            if (binary->facts->python_extension && binary->path.starts_with(stem)) {
                imports.eager.insert(binary);
            }
        }
        for (const auto& file : {module + "/__init__.py", module + ".py"}) {
            const auto* node = environment.tree.find(site + file);
            if (node == nullptr || node->package != &package) {
                continue;
            }
            const auto source = decode_text(try_read_file(node->file).value_or(""), file);
            auto statements = read_statements(source);
            if (about(environment.lock.target.platform).is_windows()) {
                assume_windows(statements);
            }
            for (const auto& statement : statements) {
                append(queue, statement.indent == 0 ? imported_by(statement, std::string(dir_name(file)))
                                                    : Strings());
            }
            const bool may_open = contains(source, "ctypes") || contains(source, "_library(");
            const bool guards = contains(source, "ImportError");
            const auto names = may_open ? strings_opened(statements) : Strings();
            const auto opened = join(names, " ");
            append(imports.opened, names);
            for (const auto* binary : may_open || guards ? package.binaries : std::vector<const Node*>()) {
                const auto name = cut(base_name(binary->path), ".").first;
                if (guards && contains(source, name)) {
                    imports.guarded.insert(binary);
                }
                if (may_open && name.starts_with("lib") && contains(source, name.substr(3))) {
                    imports.named.insert(binary);
                }
                if (contains(opened, base_name(binary->path))) {
                    imports.eager.insert(binary);
                }
            }
        }
    }
    return imports;
}

} // namespace gpuenv::link
