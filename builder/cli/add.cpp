// `add` and `remove`.
#include "cli/build.hpp"
#include "driver/site.hpp"
#include "project/edit.hpp"
#include "project/open.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"
#include "support/tentative_file.hpp"

namespace gpuenv::cli {
namespace {

/// The file that lists the packages, or that is to.
fs::path file_to_edit(driver::Supplies& supplies, const fs::path& given, bool may_create) {
    const auto path = given.empty() ? "." : given;
    if (!fs::is_directory(path)) {
        return path_exists(path) || may_create ? path : supplies.open_recipe(path, {}).source;
    }
    const auto in_folder = [&](const char* name) { return (path / name).lexically_normal(); };
    // It may ask for nothing yet.
    if (path_exists(path / "recipe.yaml")) {
        return in_folder("recipe.yaml");
    }
    try {
        const auto source = supplies.open_recipe(path, {}).source;
        return source.empty() ? in_folder("requirements.txt") : source;
    } catch (const project::NoProject&) {
        if (!may_create) {
            throw;
        }
        return in_folder(path_exists(path / "pyproject.toml") ? "pyproject.toml" : "recipe.yaml");
    }
}

/// A path on the command line starts from here, and one in the file from the file's folder.
std::string as_listed(const std::string& text, const fs::path& file, bool is_editable) {
    const auto wanted = recipe::parse_wanted(text);
    auto line = text;
    if (const auto path = recipe::local_path(wanted.url, ".");
        path && !wanted.url.starts_with('/') && !wanted.url.starts_with("file:")) {
        const auto way =
            path_from(full_path(file).parent_path().string(), normal_path(full_path(*path).string()));
        line.replace(line.rfind(wanted.url), wanted.url.size(), way.starts_with('.') ? way : "./" + way);
    }
    return is_editable && !wanted.is_editable ? "-e " + line : line;
}

Report change(const Context& context, bool removes) {
    const auto& arguments = context.arguments;
    project::Edit edit{arguments.all("packages"), removes, arguments.has("--system"),
                       arguments.one("--group")};
    if (edit.packages.empty()) {
        throw Error(Code::bad_usage, "there is no package to " + std::string(removes ? "remove" : "add"),
                    fmt::format("name one, as in `gpuenv {} einops`", removes ? "remove" : "add"));
    }
    driver::Supplies supplies(context.settings(), context.console);
    const auto given = arguments.one("--recipe");
    const auto file = file_to_edit(supplies, given, !removes);
    for (auto& line : edit.packages) {
        line = edit.is_system ? line : as_listed(line, file, arguments.has("--editable"));
    }

    TentativeFile changed(
        file, [&] { return project::edited(file, edit); },
        [&] { context.console.step("Waiting for another change to " + file.string()); },
        [&] {
            context.console.show(Finding::warning(
                Code::files_kept, fmt::format("{} was saved meanwhile, so it stays as it is", file.string()),
                "it may still have the change that failed: take that out by hand", file.string()));
        });
    auto recipe = supplies.open_recipe(given, {});
    auto selection = driver::last_selection(recipe);
    if (!removes && !edit.group.empty()) {
        std::erase(selection.without, edit.group);
        if (edit.group != recipe::default_group) {
            add_once(selection.with, edit.group);
        }
    }
    recipe.select(selection);
    // The last build has told what was inferred.
    std::erase_if(recipe.remarks, [&](const Finding& remark) {
        return remark.code == Code::inferred && path_exists(recipe.lock_file());
    });
    auto report = build_and_report(supplies, recipe, arguments);
    if (report.status == 0) {
        changed.keep();
        report.text.insert(0, fmt::format("{} {} {} {}\n", removes ? "Removed" : "Added",
                                          prose_list(edit.packages), removes ? "from" : "to", file.string()));
        report.add_fields = [common = report.add_fields, file](Json& json) {
            json["recipe"] = file.string();
            common(json);
        };
    }
    return report;
}

std::vector<Option> edit_options(const std::string& help) {
    return {{"packages", help, Option::Takes::many, "PACKAGE..."},
            {"--system", "They are conda-forge's, and not Python's"},
            {"--group", "They are in this group", Option::Takes::one, "NAME"},
            {"--recipe", "The recipe or project; by default this folder's", Option::Takes::one, "FILE"},
            certify_option,
            offline_option};
}

} // namespace

Command add_command() {
    auto options = edit_options("Requirements, paths or addresses");
    options.push_back({"-e,--editable", "Use the code of these folders where it lies"});
    return {"add", "Add packages to a project, and build it", "gpuenv add einops 'timm>=1.0'", options,
            [](const Context& context) { return change(context, false); }};
}

Command remove_command() {
    return {"remove", "Remove packages from a project, and build it", "gpuenv remove --group dev pytest",
            edit_options("Names or paths"), [](const Context& context) { return change(context, true); }};
}

} // namespace gpuenv::cli
