#include "driver/build.hpp"

#include "cli/command.hpp"
#include "cli/render.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Report run(const Context& context) {
    const auto& arguments = context.arguments;
    driver::Workspace workspace(context.settings(), arguments.one("recipe"), context.console);
    const auto built =
        driver::build(workspace, {{.locked = arguments.has("--locked")}, arguments.one("--prefix")});

    auto report = settled_report(built.settled);
    report.text = fmt::format("Built {}\n{}  activate:  . {}\n", built.prefix.string(), report.text,
                              shell_word((built.prefix / "bin/activate").string()));
    report.add_fields = [common = report.add_fields, prefix = built.prefix.string()](Json& json) {
        json["prefix"] = prefix;
        common(json);
    };
    return report;
}

} // namespace

Command build_command() {
    return {
        "build",
        "Build a recipe's environment, and write its lock",
        "gpuenv build examples/whisper.yaml --prefix ~/envs/whisper",
        {recipe_argument,
         {"--prefix", "Where to build; by default .gpuenv/NAME beside the recipe", Option::Takes::one, "DIR"},
         {"--locked", "Fail if the lock is missing or stale"},
         offline_option},
        run};
}

} // namespace gpuenv::cli
