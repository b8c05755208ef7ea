#include "cli/command.hpp"
#include "cli/render.hpp"
#include "export/imports.hpp"
#include "recipe/recipe_reader.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"
#include "support/relative_path.hpp"
#include "support/yaml.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

exports::Draft from_requirements(const exports::ImportRequest& request, const Variables& caller) {
    exports::Draft draft{.origin = {},
                         .requirements = {join_path(request.folder, request.file.filename().string())}};
    draft.python =
        Dotted::leading(trim(try_read_file(request.file.parent_path() / ".python-version").value_or("")))
            .first(2)
            .str();
    for (const auto& remark : recipe::read_recipe(request.file, request.catalog.knowledge, caller).remarks) {
        draft.left_out.push_back(remark.message);
    }
    return draft;
}

exports::Draft draft_from(const exports::ImportRequest& request, const Variables& caller) {
    const auto& file = request.file;
    const auto text = try_read_input(file);
    const auto* kinds = "name a requirements.txt, environment.yml, pyproject.toml or cog.yaml";
    if (!text) {
        throw Error(Fault::input, "bad-recipe", fmt::format("cannot read {}", file.string()), kinds);
    }
    if (recipe::is_requirements_file(file)) {
        return from_requirements(request, caller);
    }
    if (file.extension() == ".toml") {
        return exports::from_pyproject(request);
    }
    const auto root = Yaml::parse(*text, file.string(), "bad-recipe");
    if (root.is_map() && !root["dependencies"].is_null()) {
        return exports::from_conda_environment(request);
    }
    if (root.is_map() && root["build"].is_map() && root["packages"].is_null()) {
        return exports::from_cog(request);
    }
    throw Error(Fault::input, "bad-recipe",
                fmt::format("{} is no kind of file that gpuenv reads a recipe from", file.string()), kinds);
}

Report run(const Context& context) {
    const fs::path file = context.arguments.one("file");
    const fs::path output =
        context.arguments.has("--output") ? context.arguments.one("--output") : "recipe.yaml";
    if (path_exists(output)) {
        throw Error(Fault::input, "bad-output", fmt::format("{} exists already", output.string()),
                    "name another file with --output");
    }

    const driver::Workspace workspace(
        context.settings(), [](const recipe::Knowledge&) { return recipe::Recipe(); }, context.console);
    const auto folder_of = [](const fs::path& path) {
        return fs::absolute(path).lexically_normal().parent_path().string();
    };
    const auto& caller = workspace.settings().caller;
    auto draft = exports::Draft{.origin = {}, .packages = {"torch"}};
    if (!file.empty()) {
        draft =
            draft_from({file, path_from(folder_of(output), folder_of(file)), workspace.catalog()}, caller);
        draft.origin = "made from " + file.filename().string();
    }
    if (draft.packages.empty() && draft.requirements.empty() && draft.system.empty() &&
        draft.python.empty()) {
        draft.python = "3";
    }
    const auto text = exports::to_text(draft);
    make_folders(folder_of(output));
    with_context("in the recipe that would be written",
                 [&] { recipe::parse_recipe(text, output, workspace.catalog().knowledge, caller); });
    write_new_file(output, text);

    std::vector<Finding> findings;
    if (!draft.left_out.empty()) {
        findings.push_back({Severity::warning, "not-carried",
                            "not carried over:\n" + join(draft.left_out, "\n"), file.string()});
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
            run};
}

} // namespace gpuenv::cli
