#include "cli/command.hpp"
#include "cli/render.hpp"
#include "driver/targets.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Report run_lock(const Context& context) {
    const auto& arguments = context.arguments;
    auto settings = context.settings();
    settings.revalidate = arguments.has("--upgrade");
    driver::Supplies supplies(settings, context.console);
    auto given = arguments.one("recipe");
    auto names = arguments.all("--upgrade");
    // --upgrade takes all the words after it. A bare name is a package's, even beside a folder of that name.
    if (given.empty() && !names.empty() &&
        (contains(names.back(), "/") || names.back() == "." || fs::is_regular_file(names.back()))) {
        given = names.back();
        names.pop_back();
    }
    const auto recipe = supplies.open_recipe(given, selection_of(arguments, Purpose::inspect));
    const auto earlier = driver::earlier_lock(recipe);
    const driver::LockPolicy policy{arguments.has("--locked"), arguments.has("--upgrade") && names.empty(),
                                    names};
    const auto relocked = driver::relock(supplies, recipe, policy);
    const auto& lock = relocked.settled.whole_lock();
    const auto changes = earlier ? changes_between(*earlier, lock) : std::vector<Change>();
    const bool changed = relocked.changed;
    auto report = settled_report(relocked.settled);
    const auto file = recipe.lock_file().string();
    report.text = fmt::format("{} {}\n{}{}", changed ? "Locked" : "Unchanged:", file,
                              describe_changes(changes), report.text);
    report.add_fields = [common = report.add_fields, file, changed, changes](Json& json) {
        add_change_fields(changes, json);
        json["lock"] = file;
        json["changed"] = changed;
        common(json);
    };
    return report;
}

} // namespace

Command lock_command() {
    return {"lock",
            "Resolve a recipe, check that it links, and write its lock",
            "gpuenv lock recipe.yaml --upgrade torch",
            {recipe_argument,
             {"--upgrade", "Move these packages, or all, to their newest releases", Option::Takes::many,
              "[NAME...]"},
             {"--locked", "Only check the lock; fail if it is missing or stale"},
             target_option,
             platform_option,
             offline_option},
            run_lock};
}

} // namespace gpuenv::cli
