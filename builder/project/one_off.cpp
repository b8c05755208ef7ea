#include "project/one_off.hpp"

#include "project/open.hpp"
#include "recipe/recipe_reader.hpp"
#include "recipe/requirements_file.hpp"
#include "support/encoding.hpp"

namespace gpuenv::project {
namespace {

/// The block as TOML, on the lines that it has in the script.
std::optional<std::string> script_block(const std::string& source, const fs::path& script) {
    const auto lines = split(source, '\n');
    const auto is_start = [](const std::string& line) {
        return trim(line) == "# /// script" && line[0] == '#';
    };
    const auto start = std::ranges::find_if(lines, is_start);
    if (start == lines.end()) {
        return std::nullopt;
    }
    std::string text(start - lines.begin() + 1, '\n');
    std::optional<std::string> block;
    for (auto line = start + 1; line != lines.end() && line->starts_with('#'); ++line) {
        block = trim(*line) == "# ///" ? text : block;
        text +=
            "  " + line->substr(std::min<std::size_t>(line->size(), line->starts_with("# ") ? 2 : 1)) + "\n";
    }
    if (!block || std::ranges::count_if(lines, is_start) > 1) {
        throw Error(Code::bad_recipe,
                    fmt::format("{}:{}: {}", script.string(), start - lines.begin() + 1,
                                block ? "there is a second `# /// script` block after this one"
                                      : "this block has no end"),
                    "write one block of comments, from `# /// script` to `# ///`");
    }
    return block;
}

} // namespace

std::optional<recipe::Recipe> from_script(const fs::path& script, const recipe::LazyKnowledge& knowledge,
                                          const Variables& caller) {
    const auto source = try_read_file(script);
    if (!source) {
        throw Error(Code::bad_usage, fmt::format("cannot read the script {}", script.string()),
                    "check its path");
    }
    const auto block = script_block(decode_text(*source, script.string()), script);
    if (!block) {
        return std::nullopt;
    }
    const auto root = Yaml::parse_toml(*block, script.string(), Code::bad_recipe);
    root.allow_keys({"dependencies", "requires-python", "tool"});
    for (const auto* key : {"sources", "index"}) {
        if (const auto& node = root["tool"]["uv"][key]; !node.is_null()) {
            throw node.key_error(
                fmt::format("gpuenv does not read uv's `{}` in a script", key),
                "write `NAME @ ADDRESS` under `dependencies`, or `indexes` under [tool.gpuenv]");
        }
    }
    auto recipe = blank_in(script.has_parent_path() ? script.parent_path() : ".");
    recipe::read_keys(root["tool"]["gpuenv"], script, knowledge, caller, recipe);
    auto& spec = recipe.spec;
    for (const auto& item : root["dependencies"].items()) {
        spec.packages.push_back({item.as(recipe::parse_wanted), item.where()});
    }
    if (spec.python.value.empty() && spec.python_range.empty()) {
        spec.python = {Dotted{3}, root["requires-python"].where()};
        spec.python_range =
            root["requires-python"].maybe(pypi::Specifiers::parse_published).value_or(pypi::Specifiers());
    }
    return recipe;
}

recipe::Recipe project_here(const recipe::LazyKnowledge& knowledge, const LazyCatalog& catalog,
                            const Variables& caller) {
    try {
        return names_in(".", {"recipe.yaml", "pyproject.toml", "gpuenv.lock"}).empty()
                   ? blank_in(".")
                   : open(".", knowledge, catalog, caller);
    } catch (const NoProject&) {
        return blank_in(".");
    }
}

void add_for_one_run(const Strings& packages, recipe::Recipe& recipe) {
    for (const auto& text : packages) {
        auto wanted = with_context("in --with", [&] { return recipe::parse_wanted(text); });
        // A path starts from here, and not from the recipe.
        if (const auto path = recipe::local_path(wanted.url, ".")) {
            wanted.url = full_path(*path).string();
        }
        if (!recipe.pins.empty()) {
            std::erase_if(recipe.spec.overrides, [&](const auto& pin) { return pin.name == wanted.name; });
        }
        recipe.spec.packages.push_back({wanted, "--with"});
    }
}

void move_to_cache(const fs::path& cache, recipe::Recipe& recipe) {
    // A script is on its own, whatever lies beside it.
    recipe.first_lock = recipe.source.empty() && !recipe.is_inferred ? fs::path() : recipe.lock_file();
    const auto key =
        Sha256::of(fmt::format("{} {} {}", recipe.setup.spec_digest, full_path(recipe.file()).string(),
                               try_read_input(recipe.first_lock).value_or("")));
    recipe.home = cache / "runs" / "v1" / key.hex();
    recipe.pins.clear();
    recipe.setup.name = "env";
    recipe.is_own_project = false;
}

} // namespace gpuenv::project
