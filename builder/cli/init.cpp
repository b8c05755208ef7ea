#include "cli/command.hpp"
#include "cli/render.hpp"
#include "common/relative_path.hpp"
#include "driver/course.hpp"
#include "project/instructions.hpp"
#include "project/survey.hpp"
#include "recipe/recipe_reader.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

/// What a build of the folder has found its code to need.
void add_imported(const fs::path& folder, project::Draft& draft) {
    const auto lock = driver::read_lock(folder / "gpuenv.lock");
    for (const auto& repair : lock ? lock->repairs : std::vector<lock::Repair>()) {
        if (const auto* add = std::get_if<lock::Add>(&repair.change);
            add != nullptr && repair.is_for_project()) {
            add_once(draft.packages, add->requirement.str());
        }
    }
}

project::Draft draft_from(const project::ImportRequest& request) {
    const auto& file = request.file;
    const auto* kinds =
        "name a project's folder, or a file such as requirements.txt, environment.yml or pyproject.toml";
    if (!try_read_input(file)) {
        throw Error(Code::bad_recipe, fmt::format("cannot read {}", file.string()), kinds);
    }
    if (recipe::is_requirements_file(file) && !project::is_foreign(file)) {
        auto draft = project::draft_of_file(request);
        draft.python = project::python_version_in(file.parent_path());
        draft.left_out =
            mapped(recipe::read_recipe(file, request.knowledge, request.caller).remarks, &Finding::message);
        return draft;
    }
    if (!project::is_foreign(file)) {
        throw Error(Code::bad_recipe,
                    fmt::format("{} is no kind of file that gpuenv reads a recipe from", file.string()),
                    kinds);
    }
    const bool lists_packages =
        file.extension() != ".lock" && file.stem() != "setup" && file.stem() != "pylock";
    return lists_packages ? project::draft_of_file(request)
                          : project::survey(request).value_or(project::Draft{});
}

Report run_init(const Context& context) {
    const fs::path file = context.arguments.has("file") ? context.arguments.one("file") : ".";
    const bool is_folder = fs::is_directory(file);
    const auto output = context.arguments.has("--output") ? fs::path(context.arguments.one("--output"))
                        : is_folder                       ? (file / "recipe.yaml").lexically_normal()
                                                          : "recipe.yaml";
    if (path_exists(output)) {
        throw Error(Code::bad_output, fmt::format("{} exists already", output.string()),
                    "name another file with --output");
    }

    const driver::Supplies supplies(context.settings(), context.console);
    const auto folder_of = [](const fs::path& path) {
        return fs::absolute(path).lexically_normal().parent_path().string();
    };
    const auto& caller = supplies.settings().caller;
    const recipe::LazyKnowledge knowledge(supplies.knowledge());
    const project::ImportRequest request{
        file, path_from(folder_of(output), folder_of(is_folder ? file / "gpuenv" : file)), knowledge,
        [&]() -> const sources::Catalog& { return supplies.catalog(); }, caller};
    auto draft = is_folder
                     ? project::survey(request).value_or(project::Draft{.origin = {}, .packages = {"torch"}})
                     : draft_from(request);
    if (is_folder) {
        add_imported(file, draft);
    } else {
        draft.origin = "made from " + file.filename().string();
    }
    // A recipe checks only the code of its own folder.
    std::erase_if(draft.code, escapes);
    if (draft.packages.empty() && draft.requirements.empty() && draft.system.empty() &&
        draft.python.empty()) {
        draft.python = "3";
    }
    const auto text = project::to_text(draft);
    make_folders(folder_of(output));
    with_context("in the recipe that would be written",
                 [&] { recipe::parse_recipe(text, output, supplies.knowledge(), caller); });
    write_new_file(output, text);

    std::vector<Finding> findings;
    if (!draft.left_out.empty()) {
        findings.push_back(Finding::warning(
            Code::not_carried, "not carried over:\n" + join(draft.left_out, "\n"), {}, file.string()));
    }
    return {
        fmt::format("Wrote {}\n  next:      gpuenv build {}\n", output.string(), shell_word(output.string())),
        [output, draft](Json& json) {
            json.update({{"recipe", output.string()}, {"left_out", draft.left_out}});
        },
        findings};
}

} // namespace

Command init_command() {
    return {"init",
            "Write a recipe, from a project's folder or from one of its files",
            "gpuenv init environment.yml",
            {{"file", "A folder, by default this one; or a file such as requirements.txt or environment.yml",
              Option::Takes::optional, "[DIR|FILE]"},
             {"-o,--output", "The recipe; by default recipe.yaml", Option::Takes::one, "FILE"},
             offline_option},
            run_init};
}

} // namespace gpuenv::cli
