#include "cli/command.hpp"
#include "cli/render.hpp"
#include "driver/converge.hpp"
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
    const auto recipe = supplies.open_recipe(given);
    const auto earlier = driver::read_lock(recipe.lock_file());
    const driver::LockPolicy policy{arguments.has("--locked"), arguments.has("--upgrade") && names.empty(),
                                    names};
    Report report;
    bool changed = false;
    if (settings.platform == platform::native) {
        const auto settled = driver::converge(supplies, driver::plan_course(supplies, recipe, policy));
        changed = !settled.from_lock &&
                  driver::save_lock(recipe.lock_file(), settled.environment->lock, context.console);
        report = settled_report(settled);
    } else {
        const auto resolution = driver::preview(supplies, recipe, policy, true);
        changed = driver::save_lock(recipe.lock_file(), resolution.lock, context.console);
        report = {fmt::format("  holds:     {}\n  checked:   against metadata alone\n",
                              describe_contents(resolution.lock)),
                  [lock = resolution.lock](Json& json) { add_lock_fields(lock, json); }, resolution.findings};
    }
    const auto file = recipe.lock_file().string();
    report.text =
        fmt::format("{} {}\n{}{}", changed ? "Locked" : "Unchanged:", file,
                    earlier ? describe_changes(*earlier, driver::read_lock(recipe.lock_file()).value()) : "",
                    report.text);
    report.add_fields = [common = report.add_fields, file, changed](Json& json) {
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
             platform_option,
             offline_option},
            run_lock};
}

} // namespace gpuenv::cli
