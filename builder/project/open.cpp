#include "project/open.hpp"

#include "project/pinned.hpp"
#include "project/survey.hpp"
#include "recipe/recipe_reader.hpp"
#include "recipe/requirements_file.hpp"

namespace gpuenv::project {
namespace {

/// What the recipe has already stays.
void take_wishes(const Draft& draft, const Variables& caller, recipe::Recipe& recipe) {
    auto& spec = recipe.spec;
    const auto& where = draft.source;
    if (spec.python.value.empty() && spec.python_range.empty()) {
        spec.python.where = where;
        recipe::ask_for_python(draft.python.empty() ? "3" : draft.python, spec);
    }
    for (const auto& line : draft.packages) {
        spec.packages.push_back({recipe::parse_wanted(line), where});
    }
    for (const auto& [group, lines] : draft.groups) {
        recipe.groups.insert(group);
        for (const auto& line : lines) {
            spec.packages.push_back({recipe::parse_wanted(line), where});
            spec.packages.back().value.group = group;
        }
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
    for (const auto& [url, packages] : draft.indexes) {
        spec.indexes.push_back({recipe::index_address(url, caller), packages});
    }
    append(spec.overrides, mapped<pypi::Requirement>(draft.overrides, pypi::Requirement::parse));
    for (const auto& line : draft.preferred) {
        recipe::prefer(pypi::Requirement::parse(line), spec.leaning);
    }
}

void note_left_out(const Draft& draft, recipe::Recipe& recipe) {
    if (!draft.left_out.empty()) {
        recipe.remarks.push_back(Finding::warning(
            Code::not_carried, "not carried over:\n" + join(draft.left_out, "\n"), {}, draft.source));
    }
}

/// The keys under [tool.gpuenv], with what the rest of the project declares; nothing without that table.
std::optional<recipe::Recipe> from_own_table(const ImportRequest& request) {
    const auto file = (request.file / "pyproject.toml").lexically_normal();
    const auto text = try_read_input(file).value_or("");
    const auto root =
        contains(text, "gpuenv") ? Yaml::parse_toml(text, file.string(), Code::bad_recipe) : Yaml();
    if (root["tool"]["gpuenv"].is_null()) {
        return std::nullopt;
    }
    auto recipe = blank_in(request.file);
    recipe.source = file;
    recipe.is_own_project = true;
    recipe::read_keys(root["tool"]["gpuenv"], file, request.knowledge, request.caller, recipe);
    const auto draft = declarations(request);
    with_context("in " + file.string(), [&] { take_wishes(draft, request.caller, recipe); });
    note_left_out(draft, recipe);
    return recipe;
}

recipe::Recipe to_recipe(const Draft& draft, const fs::path& given, const Variables& caller) {
    auto recipe = fs::is_directory(given) ? blank_in(given) : recipe::Recipe::at(given);
    recipe.is_inferred = true;
    recipe.source = draft.source;
    auto& spec = recipe.spec;
    spec.cuda = {.version = Dotted::leading(draft.cuda),
                 .cudnn = Dotted::leading(draft.cudnn),
                 .source = {},
                 .components = {},
                 .where = draft.source};
    spec.leaning.date = parse_timestamp(draft.around);
    spec.leaning.date_from_pins = !spec.leaning.date;
    recipe.setup.env = draft.env;
    recipe.setup.check_code = draft.code;
    with_context("in " + draft.source, [&] { take_wishes(draft, caller, recipe); });
    recipe.remarks.insert(
        recipe.remarks.begin(),
        Finding::warning(Code::inferred, "there is no recipe, so gpuenv took\n" + join(draft.inferred, "\n"),
                         "`gpuenv init` writes this down as a recipe that you can edit"));
    note_left_out(draft, recipe);
    return recipe;
}

recipe::Recipe read_own(const fs::path& file, const recipe::LazyKnowledge& knowledge,
                        const Variables& caller) {
    auto recipe = recipe::read_recipe(file, knowledge, caller);
    if (!recipe.pins.empty()) {
        take_pins(recipe);
    }
    return recipe;
}

} // namespace

recipe::Recipe blank_in(const fs::path& folder) {
    auto recipe = recipe::Recipe::at((folder / "gpuenv").lexically_normal());
    recipe.given = folder;
    recipe.source.clear();
    // A folder's own name may be one that a prefix's path cannot hold, and it changes with each clone.
    recipe.setup.name = "env";
    return recipe;
}

recipe::Recipe open(const fs::path& given, const recipe::LazyKnowledge& knowledge, const LazyCatalog& catalog,
                    const Variables& caller) {
    const auto path = given.empty() ? "." : given;
    const bool is_folder = fs::is_directory(path);
    if (is_folder ? path_exists(path / "recipe.yaml")
                  : path.filename() == "recipe.yaml" && !is_foreign(path)) {
        auto recipe =
            read_own(is_folder ? (path / "recipe.yaml").lexically_normal() : path, knowledge, caller);
        recipe.is_own_project = true;
        return recipe;
    }
    if (is_folder || path.filename() == "pyproject.toml") {
        const auto folder = is_folder ? path : path.has_parent_path() ? path.parent_path() : ".";
        if (auto recipe = from_own_table({folder, "", knowledge, catalog, caller})) {
            return std::move(*recipe);
        }
    }
    if (!is_folder && !is_foreign(path)) {
        return read_own(path, knowledge, caller);
    }
    const auto draft = survey({path, "", knowledge, catalog, caller});
    if (!draft) {
        const auto below = mapped(projects_below(path), [&](const auto& name) {
            return (path / name).lexically_normal().string();
        });
        throw NoProject(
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
