#include "project/extensions.hpp"

#include "common/files.hpp"
#include "common/relative_path.hpp"
#include "support/local_git.hpp"

#include <fmt/format.h>

namespace gpuenv::project {
namespace {

/// The top module of each name that a setup.py gives to a project or an extension.
Strings modules_named_in(const fs::path& setup) {
    auto text = try_read_file(setup).value_or("");
    std::erase_if(text, is_space);
    const auto parts = split(replace_all(text, "'", "\""), '"');
    Strings modules;
    for (std::size_t i = 1; i < parts.size(); ++i) {
        const auto top = replace_all(cut(parts[i], ".").first, "-", "_");
        if ((parts[i - 1].ends_with("name=") || parts[i - 1].ends_with("Extension(")) && !top.empty() &&
            std::ranges::all_of(top, [](char c) { return is_alnum(c) || c == '_'; })) {
            add_once(modules, top);
        }
    }
    return modules;
}

} // namespace

Strings imported_extensions(const fs::path& folder, const Variables& caller) {
    const auto files =
        split(ask_git(folder, {"ls-files", "-z", "--recurse-submodules", "--", "*/setup.py", "*.cu"}, caller),
              '\0');
    Strings extensions;
    for (const auto& file : files) {
        const std::string below(dir_name(file));
        const bool has_kernels =
            base_name(file) == "setup.py" && std::ranges::any_of(files, [&](const auto& other) {
                return other.ends_with(".cu") && other.starts_with(below + "/");
            });
        auto modules = has_kernels ? modules_named_in(folder / file) : Strings();
        // One that is compiled in place is a part of the project's own package.
        std::erase_if(modules,
                      [&](const std::string& name) { return below != name && path_exists(folder / name); });
        const auto import_line = fmt::format("^(import|from) +({})([^[:alnum:]_]|$)", join(modules, "|"));
        if (!modules.empty() &&
            !ask_git(folder, {"grep", "-lE", import_line, "--", "*.py", ":(exclude,literal)" + below}, caller)
                 .empty()) {
            extensions.push_back(below);
        }
    }
    return extensions;
}

} // namespace gpuenv::project
