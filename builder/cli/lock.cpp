#include "cli/command.hpp"
#include "cli/render.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Report run(const Context& context) {
    const auto& arguments = context.arguments;
    auto settings = context.settings();
    settings.revalidate = arguments.has("--upgrade");
    driver::Workspace workspace(settings, arguments.one("recipe"), context.console);
    const auto names = arguments.all("--upgrade");
    const auto earlier = workspace.existing_lock();
    const driver::LockPolicy policy{arguments.has("--locked"), arguments.has("--upgrade") && names.empty(),
                                    names};
    Report report;
    bool changed = false;
    if (settings.platform == sources::Platform::linux_x86_64) {
        const auto settled = driver::settle(workspace, policy);
        changed = driver::save_lock(workspace, settled);
        report = settled_report(settled);
    } else {
        const auto resolution = driver::settle_by_metadata(workspace, policy);
        changed = driver::save_lock(workspace, resolution.lock);
        report = {fmt::format("  holds:     {}\n  checked:   against metadata alone\n",
                              describe_contents(resolution.lock)),
                  [lock = resolution.lock](Json& json) { add_lock_fields(lock, json); }, resolution.findings};
    }
    const auto file = workspace.recipe().lock_file().string();
    report.text = fmt::format("{} {}\n{}{}", changed ? "Locked" : "Unchanged:", file,
                              earlier ? describe_changes(*earlier, workspace.existing_lock().value()) : "",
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
            run};
}

} // namespace gpuenv::cli
