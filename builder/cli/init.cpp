#include "cli/command.hpp"
#include "cli/render.hpp"
#include "common/relative_path.hpp"
#include "project/imports.hpp"
#include "recipe/recipe_reader.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"
#include "support/yaml.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

project::Draft from_requirements(const project::ImportRequest& request, const Variables& caller) {
    project::Draft draft{.origin = {},
                         .requirements = {join_path(request.folder, request.file.filename().string())}};
    draft.python =
        Dotted::leading(trim(try_read_file(request.file.parent_path() / ".python-version").value_or("")))
            .first(2)
            .str();
    for (const auto& remark : recipe::read_recipe(request.file, request.knowledge, caller).remarks) {
        draft.left_out.push_back(remark.message);
    }
    return draft;
}

project::Draft draft_from(const project::ImportRequest& request, const Variables& caller) {
    const auto& file = request.file;
    const auto text = try_read_input(file);
    const auto* kinds = "name a requirements.txt, environment.yml, pyproject.toml or cog.yaml";
    if (!text) {
        throw Error(Code::bad_recipe, fmt::format("cannot read {}", file.string()), kinds);
    }
    if (recipe::is_requirements_file(file)) {
        return from_requirements(request, caller);
    }
    if (file.extension() == ".toml") {
        return project::from_pyproject(request);
    }
    const auto root = Yaml::parse(*text, file.string(), Code::bad_recipe);
    if (root.is_map() && !root["dependencies"].is_null()) {
        return project::from_conda_environment(request);
    }
    if (root.is_map() && root["build"].is_map() && root["packages"].is_null()) {
        return project::from_cog(request);
    }
    throw Error(Code::bad_recipe,
                fmt::format("{} is no kind of file that gpuenv reads a recipe from", file.string()), kinds);
}

Report run_init(const Context& context) {
    const fs::path file = context.arguments.one("file");
    const fs::path output =
        context.arguments.has("--output") ? context.arguments.one("--output") : "recipe.yaml";
    if (path_exists(output)) {
        throw Error(Code::bad_output, fmt::format("{} exists already", output.string()),
                    "name another file with --output");
    }

    const driver::Supplies supplies(context.settings(), context.console);
    const auto folder_of = [](const fs::path& path) {
        return fs::absolute(path).lexically_normal().parent_path().string();
    };
    const auto& caller = supplies.settings().caller;
    auto draft = project::Draft{.origin = {}, .packages = {"torch"}};
    if (!file.empty()) {
        draft = draft_from(
            {file, path_from(folder_of(output), folder_of(file)), supplies.knowledge(), supplies.catalog()},
            caller);
        draft.origin = "made from " + file.filename().string();
    }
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
            "Write a recipe, from nothing or from a file that the project has",
            "gpuenv init environment.yml",
            {{"file", "A requirements.txt, environment.yml, pyproject.toml or cog.yaml",
              Option::Takes::optional, "[FILE]"},
             {"-o,--output", "The recipe; by default recipe.yaml", Option::Takes::one, "FILE"},
             offline_option},
            run_init};
}

} // namespace gpuenv::cli
