#include "cli/command.hpp"
#include "cli/render.hpp"
#include "cli/settings.hpp"
#include "driver/use.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Report run_certify(const Context& context) {
    const auto& arguments = context.arguments;
    const auto timeout = parse_number(arguments.one("--timeout"));
    if (arguments.has("--timeout") && timeout.value_or(0) == 0) {
        throw Error(Code::bad_usage,
                    fmt::format("--timeout `{}` is not a number of seconds", arguments.one("--timeout")),
                    "give a whole number above 0, such as 600");
    }
    const fs::path prefix = arguments.one("prefix");
    const auto certificate = driver::certify_here(prefix, certify::parse_level(arguments.one("--certify")),
                                                  timeout, all_variables());
    return {certificate_table(certificate),
            [certificate, root = fs::canonical(prefix).string()](Json& json) {
                json["prefix"] = root;
                add_certificate_fields(certificate, json);
            },
            certificate.findings, certificate.ok ? 0 : static_cast<int>(Fault::environment)};
}

} // namespace

Command certify_command() {
    return {"certify",
            "Check a prefix on this machine, with this shell's variables",
            "gpuenv certify .gpuenv/whisper --certify gpu",
            {{"prefix", "A folder that gpuenv built", Option::Takes::one, "PREFIX"},
             certify_option,
             {"--timeout", "The limit of each check; by default 300", Option::Takes::one, "SECONDS"}},
            run_certify};
}

} // namespace gpuenv::cli
