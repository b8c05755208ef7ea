#include "certify/certificate.hpp"

#include "support/json.hpp"

namespace gpuenv::certify {
namespace {

Finding read_finding(const Json& json) {
    const auto severity = string_at(json, "severity");
    return {severity == "error"     ? Severity::error
            : severity == "warning" ? Severity::warning
                                    : Severity::note,
            string_at(json, "code"), string_at(json, "message"), string_at(json, "file"),
            string_at(json, "hint")};
}

Level level_at(const Json& json) {
    return parse_level(string_at(json, "level")).value_or(Level::linked);
}

Certificate read_certificate(const std::string& text) {
    const auto json = Json::parse(text);
    check_format("the probe's certificate", json.at("format"), 1);
    const auto& host = json.at("host");
    Certificate certificate;
    certificate.text = text;
    certificate.ok = json.at("ok");
    certificate.level = level_at(json);
    if (!host.at("driver").is_null()) {
        certificate.driver = Dotted::leading(string_at(host.at("driver"), "version"));
    }
    for (const auto& gpu : host.at("gpus")) {
        certificate.gpus.push_back({string_at(gpu, "name"), string_at(gpu, "capability")});
    }
    for (const auto& check : json.at("checks")) {
        const auto& gpu = check.at("gpu");
        certificate.checks.push_back({level_at(check), string_at(check, "kind"), string_at(check, "name"),
                                      string_at(check, "status"), string_at(check, "code"),
                                      string_at(check, "detail"),
                                      gpu.is_null() ? std::nullopt : std::optional(gpu.get<std::size_t>())});
    }
    for (const auto& finding : json.at("findings")) {
        certificate.findings.push_back(read_finding(finding));
    }
    return certificate;
}

} // namespace

std::string to_string(Level level) {
    return level_names.at(static_cast<std::size_t>(level));
}

std::optional<Level> parse_level(std::string_view name) {
    const auto found = std::ranges::find(level_names, name);
    return found == level_names.end() ? std::nullopt
                                      : std::optional(static_cast<Level>(found - level_names.begin()));
}

Strings probe_command(const fs::path& prefix, std::optional<Level> level) {
    Strings command{(prefix / "bin/gpuenv-probe").string(), "--json"};
    if (level) {
        append(command, {"--certify", to_string(*level)});
    }
    return command;
}

Certificate run_probe(const Launch& launch) {
    const auto finished = run_to_end(launch);
    try {
        return read_certificate(finished.output);
    } catch (const Json::exception&) {
        Certificate none;
        none.findings.push_back(
            {Severity::error, "probe-failed",
             std::string(trim(fmt::format("the probe ended with status {} and gave no certificate\n{}",
                                          finished.status, finished.errors))),
             launch.arguments.front(), "build the prefix again, on a file system that lets programs run"});
        return none;
    }
}

} // namespace gpuenv::certify
