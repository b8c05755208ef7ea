#include "driver/build.hpp"

#include "cli/certificate.hpp"
#include "cli/command.hpp"
#include "cli/render.hpp"
#include "cli/settings.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Report built_report(const driver::Built& built) {
    auto report = settled_report(built.settled);
    report.text = fmt::format("Built {}\n{}{}  activate:  . {}\n", built.prefix.string(), report.text,
                              certificate_summary(built.certificate, built.stopped_because),
                              shell_word((built.prefix / "bin/activate").string()));
    report.add_fields = [common = report.add_fields, prefix = built.prefix.string(),
                         certificate = built.certificate](Json& json) {
        json["prefix"] = prefix;
        common(json);
        add_certificate_fields(certificate, json);
    };
    return report;
}

Report run(const Context& context) {
    const auto& arguments = context.arguments;
    driver::Workspace workspace(context.settings(), arguments.one("recipe"), context.console);
    try {
        return built_report(driver::build(workspace, {{.locked = arguments.has("--locked")},
                                                      arguments.one("--prefix"),
                                                      certify::parse_level(arguments.one("--certify")),
                                                      own_probe(),
                                                      all_variables()}));
    } catch (const driver::NotCertified& failure) {
        return {
            certificate_table(failure.certificate) + "The prefix and the lock are as they were.\n",
            [certificate = failure.certificate](Json& json) { add_certificate_fields(certificate, json); },
            failure.findings(), static_cast<int>(failure.fault())};
    }
}

} // namespace

Command build_command() {
    return {
        "build",
        "Build a recipe's environment, certify it, and write its lock",
        "gpuenv build examples/whisper.yaml --prefix ~/envs/whisper",
        {recipe_argument,
         {"--prefix", "Where to build; by default .gpuenv/NAME beside the recipe", Option::Takes::one, "DIR"},
         {"--locked", "Fail if the lock is missing or stale"},
         certify_option,
         offline_option},
        run};
}

} // namespace gpuenv::cli
