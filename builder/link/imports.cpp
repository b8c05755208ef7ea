#include "link/imports.hpp"

namespace gpuenv::link {
namespace {

bool is_identifier(std::string_view text) {
    return !text.empty() && !is_digit(text.front()) &&
           std::ranges::all_of(text, [](char c) { return is_alnum(c) || c == '_'; });
}

/// The statements at the left margin, each on one line.
Strings unconditional_statements(std::string_view source) {
    Strings statements;
    bool in_string = false;
    bool continued = false;
    for (; !source.empty(); source = cut(source, "\n").second) {
        const auto raw = cut(source, "\n").first;
        const auto line = cut(raw, "#").first;
        const bool was_in_string = in_string;
        for (const std::string_view quotes : {R"(""")", "'''"}) {
            for (auto at = raw.find(quotes); at != std::string_view::npos; at = raw.find(quotes, at + 3)) {
                in_string = !in_string;
            }
        }
        if (was_in_string || trim(line).empty() || (!continued && is_space(line.front()))) {
            continue;
        }
        if (continued) {
            statements.back().append(" ").append(line);
        } else {
            statements.emplace_back(line);
        }
        const auto& whole = statements.back();
        continued =
            trim(line).ends_with('\\') || std::ranges::count(whole, '(') > std::ranges::count(whole, ')');
    }
    return statements;
}

/// The modules that a statement may import, as paths; `folder` is the package that it stands in.
Strings imported_by(std::string statement, const std::string& folder) {
    if (!statement.starts_with("from") && !statement.starts_with("import")) {
        return {};
    }
    std::ranges::replace_if(
        statement, [](char c) { return c == '(' || c == ')' || c == ',' || c == '\\'; }, ' ');
    const auto parts = words(statement);
    const bool from = parts.size() > 3 && parts[0] == "from" && parts[2] == "import";
    if (!from && (parts.empty() || parts[0] != "import")) {
        return {};
    }
    std::string base;
    if (from) {
        const auto dots = std::min(parts[1].find_first_not_of('.'), parts[1].size());
        if (dots > 0) {
            base = folder;
        }
        for (std::size_t up = 1; up < dots; ++up) {
            base = dir_name(base);
        }
        base = join_path(base, replace_all(parts[1].substr(dots), ".", "/"));
    }
    Strings modules{base};
    for (std::size_t i = from ? 3 : 1; i < parts.size(); ++i) {
        if (parts[i - 1] != "as") {
            modules.push_back(join_path(base, replace_all(parts[i], ".", "/")));
        }
    }
    return modules;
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
        } else if (name == path &&
                   (name.ends_with(".py") || (name.ends_with(".so") && !name.starts_with("lib")))) {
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
    std::erase_if(tops, [](const std::string& top) {
        return any_glob_matches(
            {"_*", "test*", "doc*", "example*", "benchmark*", "scripts", "tools", "setup"}, top);
    });
    return tops;
}

Imports follow_imports(const Environment& environment, const Package& package) {
    const auto& site = package.site;
    Imports imports;
    std::set<std::string> seen{""};
    Strings queue;
    for (const auto& module : top_modules(package)) {
        queue.push_back(replace_all(module, ".", "/"));
    }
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
            const auto source = try_read_file(node->file).value_or("");
            for (const auto* binary :
                 contains(source, "ImportError") ? package.binaries : std::vector<const Node*>()) {
                if (contains(source, cut(base_name(binary->path), ".").first)) {
                    imports.guarded.insert(binary);
                }
            }
            for (const auto& statement : unconditional_statements(source)) {
                append(queue, imported_by(statement, std::string(dir_name(file))));
                if (!contains(statement, "CDLL(") && !contains(statement, "LoadLibrary(") &&
                    !contains(statement, "_library(")) {
                    continue;
                }
                for (const auto* binary : package.binaries) {
                    if (contains(statement, base_name(binary->path))) {
                        imports.eager.insert(binary);
                    }
                }
            }
        }
    }
    return imports;
}

} // namespace gpuenv::link
