#include "driver/outdated.hpp"

#include "cli/command.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Report run_outdated(const Context& context) {
    auto settings = context.settings();
    settings.revalidate = true;
    driver::Supplies supplies(settings, context.console);
    const auto recipe = supplies.open_recipe(context.arguments.one("recipe"),
                                             selection_of(context.arguments, Purpose::inspect));
    std::vector<Strings> rows{{"Package", "Locked", "Newest", "Held back by"}};
    auto packages = Json::array();
    for (const auto& [locked, newest, reachable, held_by] : driver::outdated(supplies, recipe)) {
        const auto lines = held_by.empty() ? Strings{"only the lock: gpuenv lock --upgrade " + locked.name}
                                           : words(join(held_by, "\n"), "\n");
        rows.push_back({locked.name, locked.version, newest, lines.front()});
        for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
            rows.push_back({"", "", "", *line});
        }
        packages.push_back({{"name", locked.name},
                            {"version", locked.version},
                            {"newest", newest},
                            {"upgraded", reachable.empty() ? Json() : Json(reachable)},
                            {"held_by", held_by}});
    }
    return {packages.empty() ? "Every Python package is at its newest release.\n" : table(rows),
            [packages](Json& json) { json["packages"] = packages; }};
}

} // namespace

Command outdated_command() {
    return {"outdated",
            "List the packages that have newer releases, and what holds each back",
            "gpuenv outdated",
            {recipe_argument, target_option, group_option, no_group_option, platform_option, offline_option},
            run_outdated};
}

} // namespace gpuenv::cli
