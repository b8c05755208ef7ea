#include "project/open.hpp"

#include "project/survey.hpp"
#include "recipe/recipe_reader.hpp"
#include "recipe/requirements_file.hpp"

namespace gpuenv::project {
namespace {

void take_wishes(const Draft& draft, const Variables& caller, recipe::Recipe& recipe) {
    auto& spec = recipe.spec;
    const auto& where = draft.source;
    spec.python.where = spec.cuda.where = where;
    recipe::ask_for_python(draft.python.empty() ? "3" : draft.python, spec);
    for (const auto& line : draft.packages) {
        spec.packages.push_back({recipe::parse_wanted(line), where});
    }
    for (const auto& line : draft.requirements) {
        if (line.starts_with('-')) {
            recipe::parse_requirements(line, where, caller, recipe);
        } else {
            recipe::read_requirements(spec.folder / line, caller, recipe);
        }
    }
    for (const auto& line : draft.system) {
        spec.system.push_back({conda::MatchSpec::parse(line), where});
    }
    spec.cuda.version = Dotted::leading(draft.cuda);
    spec.cuda.cudnn = Dotted::leading(draft.cudnn);
    for (const auto& [url, packages] : draft.indexes) {
        spec.indexes.push_back(
            {fetch::Url::parse(url.ends_with('/') ? url.substr(0, url.size() - 1) : url), packages});
    }
    spec.overrides = mapped<pypi::Requirement>(draft.overrides, pypi::Requirement::parse);
    spec.leaning.date = parse_timestamp(draft.around);
    spec.leaning.date_from_pins = !spec.leaning.date;
    for (const auto& line : draft.preferred) {
        recipe::prefer(pypi::Requirement::parse(line), spec.leaning);
    }
}

recipe::Recipe to_recipe(const Draft& draft, const fs::path& given, const Variables& caller) {
    const bool is_folder = fs::is_directory(given);
    auto recipe = recipe::Recipe::at(is_folder ? (given / "gpuenv").lexically_normal() : given);
    recipe.given = given;
    recipe.is_inferred = true;
    // A folder's own name may be one that a prefix's path cannot hold, and it changes with each clone.
    recipe.setup.name = is_folder ? "env" : recipe.setup.name;
    recipe.setup.env = draft.env;
    recipe.setup.check_code = draft.code;
    with_context("in " + draft.source, [&] { take_wishes(draft, caller, recipe); });
    recipe.remarks.insert(
        recipe.remarks.begin(),
        Finding::warning(Code::inferred, "there is no recipe, so gpuenv took\n" + join(draft.inferred, "\n"),
                         "`gpuenv init` writes this down as a recipe that you can edit"));
    if (!draft.left_out.empty()) {
        recipe.remarks.push_back(Finding::warning(
            Code::not_carried, "not carried over:\n" + join(draft.left_out, "\n"), {}, draft.source));
    }
    return recipe;
}

} // namespace

recipe::Recipe open(const fs::path& given, const recipe::LazyKnowledge& knowledge, const LazyCatalog& catalog,
                    const Variables& caller) {
    const auto path = given.empty() ? "." : given;
    const bool is_folder = fs::is_directory(path);
    if (is_folder && path_exists(path / "recipe.yaml")) {
        return recipe::read_recipe((path / "recipe.yaml").lexically_normal(), knowledge, caller);
    }
    if (!is_folder && !is_foreign(path)) {
        return recipe::read_recipe(path, knowledge, caller);
    }
    const auto draft = survey({path, "", knowledge.get(), catalog, caller});
    if (!draft) {
        const auto below = mapped(projects_below(path), [&](const auto& name) {
            return (path / name).lexically_normal().string();
        });
        throw Error(
            Code::bad_recipe,
            is_folder ? fmt::format("{} has no recipe.yaml, no list of dependencies and no Python code",
                                    fs::canonical(path).string())
                      : fmt::format("{} asks for nothing", path.string()),
            below.empty() ? "name a recipe or a project's folder, or run `gpuenv init` to write a recipe"
                          : fmt::format("name a project that lies below it: {}", prose_list(below, "or")));
    }
    return to_recipe(*draft, path, caller);
}

} // namespace gpuenv::project
