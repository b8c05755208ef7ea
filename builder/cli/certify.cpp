#include "certify/slurm.hpp"
#include "cli/command.hpp"
#include "cli/render.hpp"
#include "driver/use.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

constexpr std::uint64_t usual_timeout = 300;

std::string result_of(const certify::Profile& profile) {
    return !profile.answered ? "no answer"
           : profile.ok      ? "level " + to_string(profile.level)
                             : "not certified";
}

std::string cluster_table(const certify::Comparison& comparison) {
    std::vector<Strings> rows{{"NODES", "RESULT", "DRIVER", "GPUS", "DIFFERS IN"}};
    for (const auto& [profile, nodes, differences] : comparison.groups) {
        const bool is_listed = profile.level == certify::Level::gpu || !profile.gpus.empty();
        rows.push_back({prose_list(nodes, "and", 4), result_of(profile),
                        profile.driver.empty() ? "-" : profile.driver,
                        is_listed ? certify::describe_gpus(profile.gpus) : "-"});
        if (profile.untried > 0) {
            rows.back().back() += fmt::format(", {} not tried", profile.untried);
        }
        if (!differences.empty()) {
            rows.back().push_back(join(differences, ", "));
        }
    }
    return table(rows);
}

Report cluster_report(const std::vector<certify::Node>& nodes, std::optional<certify::Level> level) {
    const auto comparison = certify::compare(nodes, level);
    const bool failed = std::ranges::count(comparison.findings, Severity::error, &Finding::severity) > 0;
    return {cluster_table(comparison),
            [nodes, groups = comparison.groups](Json& json) {
                json["groups"] = json["nodes"] = Json::array();
                for (const auto& [profile, names, differences] : groups) {
                    json["groups"].push_back(
                        {{"nodes", names},
                         {"ok", profile.ok},
                         {"level", profile.answered ? Json(to_string(profile.level)) : Json()},
                         {"driver", profile.driver.empty() ? Json() : Json(profile.driver)},
                         {"gpus", profile.gpus},
                         {"differences", differences}});
                }
                for (const auto& node : nodes) {
                    json["nodes"].push_back(
                        {{"name", node.name},
                         {"certificate",
                          node.certificate ? parse_json(node.certificate->text, "a certificate") : Json()}});
                }
            },
            comparison.findings, failed ? static_cast<int>(Fault::environment) : 0};
}

void check_usage(const Arguments& arguments) {
    if (arguments.has("--timeout") && parse_number(arguments.one("--timeout")).value_or(0) == 0) {
        throw Error(Code::bad_usage,
                    fmt::format("--timeout `{}` is not a number of seconds", arguments.one("--timeout")),
                    "give a whole number above 0, such as 600");
    }
    if (arguments.has("--compare") &&
        (arguments.all("--compare").empty() || arguments.has("prefix") || arguments.has("--slurm"))) {
        throw Error(Code::bad_usage, "--compare takes the files of certificates, and no prefix or --slurm",
                    "write `gpuenv certify --compare FILE...`");
    }
    if (!arguments.has("--compare") && !arguments.has("prefix")) {
        throw Error(Code::bad_usage, "prefix is required",
                    "name it first, as in `gpuenv certify .gpuenv/recipe`");
    }
}

Report run_certify(const Context& context) {
    const auto& arguments = context.arguments;
    check_usage(arguments);
    const auto level = certify::parse_level(arguments.one("--certify"));
    if (arguments.has("--compare")) {
        return cluster_report(certify::read_nodes(arguments.all("--compare")), level);
    }
    const fs::path prefix = arguments.one("prefix");
    const auto timeout = parse_number(arguments.one("--timeout")).value_or(usual_timeout);
    auto probe = driver::probe_of(prefix, level, {"--timeout", std::to_string(timeout)}, all_variables());
    if (arguments.has("--one-gpu")) {
        probe.arguments.emplace_back("--one-gpu");
    }
    if (arguments.has("--slurm")) {
        append(probe.arguments, {"--output", "/dev/null"}); // the prefix's certificate is no one node's
        context.console.step("Starting the probe on each node");
        return cluster_report(certify::probe_with_slurm(probe, arguments.all("--slurm"), 2 * timeout),
                              arguments.has("--one-gpu") ? std::nullopt : level);
    }
    driver::require_runnable(prefix); // a cluster's nodes may be of another kind than this one
    const auto certificate = certify::run_probe(probe);
    return {certificate_table(certificate),
            [certificate, root = fs::canonical(prefix).string()](Json& json) {
                json["prefix"] = root;
                add_certificate_fields(certificate, json);
            },
            certificate.findings, certificate.ok ? 0 : static_cast<int>(Fault::environment)};
}

} // namespace

Command certify_command() {
    return {
        "certify",
        "Check a prefix with this shell's variables, here or on a cluster",
        "gpuenv certify .gpuenv/whisper --certify gpu",
        {{"prefix", "A folder that gpuenv built", Option::Takes::optional, "[PREFIX]"},
         certify_option,
         {"--timeout", "The limit of each check; by default 300", Option::Takes::one, "SECONDS"},
         {"--one-gpu", "Try only one GPU that has room, as on a shared server"},
         {"--slurm", "Check each node of a Slurm job; the options after it are srun's", Option::Takes::others,
          "[SRUN OPTIONS]"},
         {"--compare", "Compare these certificates, in place of a prefix", Option::Takes::many, "FILE..."}},
        run_certify};
}

} // namespace gpuenv::cli
