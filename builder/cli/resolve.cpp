#include "cli/command.hpp"
#include "cli/render.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Report run_resolve(const Context& context) {
    driver::Supplies supplies(context.settings(), context.console);
    const auto recipe = supplies.open_recipe(context.arguments.one("recipe"),
                                             selection_of(context.arguments, Purpose::inspect));
    const auto resolution = driver::preview(supplies, recipe);
    std::vector<Strings> rows;
    for (const auto& pin : resolution.lock.pins) {
        const auto stand_in =
            pin.stands_in_for.empty() ? "" : ", in place of " + prose_list(pin.stands_in_for);
        rows.push_back({pin.artifact.name, pin.artifact.version,
                        std::string(to_string(pin.artifact.ecosystem())),
                        "for " + prose_list(pin.wanters("recipe"), "and", 3) + stand_in});
    }
    return {table(rows), [lock = resolution.lock](Json& json) { add_lock_fields(lock, json); },
            resolution.findings};
}

} // namespace

Command resolve_command() {
    return {"resolve",
            "Preview a recipe's pins from metadata, without downloading or locking",
            "gpuenv resolve recipe.yaml",
            {recipe_argument, target_option, group_option, no_group_option, platform_option, offline_option},
            run_resolve};
}

} // namespace gpuenv::cli
