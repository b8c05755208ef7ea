#include "cli/command.hpp"
#include "cli/render.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Report run(const Context& context) {
    driver::Workspace workspace(context.settings(), context.arguments.one("recipe"), context.console);
    const auto resolution = driver::preview(workspace);
    std::vector<Strings> rows;
    for (const auto& pin : resolution.lock.pins) {
        const auto stand_in =
            pin.stands_in_for.empty() ? "" : ", in place of " + prose_list(pin.stands_in_for);
        rows.push_back({pin.artifact.name, pin.artifact.version,
                        std::string(to_string(pin.artifact.ecosystem)),
                        "for " + prose_list(pin.wanted_by(), "and", 3) + stand_in});
    }
    return {table(rows), [lock = resolution.lock](Json& json) { add_lock_fields(lock, json); },
            resolution.findings};
}

} // namespace

Command resolve_command() {
    return {"resolve",
            "Preview a recipe's pins from metadata, without downloading or locking",
            "gpuenv resolve recipe.yaml",
            {recipe_argument, platform_option, offline_option},
            run};
}

} // namespace gpuenv::cli
