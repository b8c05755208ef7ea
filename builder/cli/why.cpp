#include "driver/why.hpp"

#include "cli/command.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

std::string section(std::string_view title, const Strings& lines) {
    return fmt::format("  {}:\n    {}\n", title, lines.empty() ? "nothing" : join(lines, "\n    "));
}

Report run_why(const Context& context) {
    auto given = context.arguments.one("recipe");
    const auto name =
        context.arguments.has("name") ? context.arguments.one("name") : std::exchange(given, "");
    if (name.empty() || (given.empty() && fs::is_regular_file(name))) {
        throw Error(Code::bad_usage, "there is no name to ask about",
                    "put it last, as in `gpuenv why recipe.yaml libcudnn.so.9`");
    }
    driver::Supplies supplies(context.settings(), context.console);
    const auto recipe = supplies.open_recipe(given, selection_of(context.arguments, Purpose::inspect));
    const auto answer = driver::why(supplies, recipe, name);
    return {name + "\n" + section("provided by", answer.providers) +
                section("needed because", answer.needed_by) +
                (answer.chain.size() > 1 ? section("from the recipe", answer.chain) : ""),
            [=](Json& json) {
                json.update({{"name", name},
                             {"provided_by", answer.providers},
                             {"needed_by", answer.needed_by},
                             {"chain", answer.chain}});
            }};
}

} // namespace

Command why_command() {
    return {"why",
            "Say who needs a package or soname, and who provides it",
            "gpuenv why recipe.yaml libcudnn.so.9",
            {recipe_argument,
             {"name", "A package, or a soname", Option::Takes::optional, "NAME"},
             target_option,
             platform_option,
             offline_option},
            run_why};
}

} // namespace gpuenv::cli
