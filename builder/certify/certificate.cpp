#include "certify/certificate.hpp"

#include "support/json.hpp"

#include <sstream>

namespace gpuenv::certify {
namespace {

Finding read_finding(const Json& json) {
    const auto severity = string_at(json, "severity");
    return {severity == "error"     ? Severity::error
            : severity == "warning" ? Severity::warning
                                    : Severity::note,
            code_named(string_at(json, "code"), Code::check_failed), string_at(json, "message"),
            string_at(json, "file"), string_at(json, "hint")};
}

Level level_at(const Json& json) {
    return parse_level(string_at(json, "level")).value_or(Level::linked);
}

Certificate certificate_from(const Json& json) {
    check_format("the probe's certificate", json.at("format"), 1);
    const auto& host = json.at("host");
    Certificate certificate;
    certificate.text = to_text(json);
    certificate.ok = json.at("ok");
    certificate.level = level_at(json);
    certificate.lock = string_at(json, "lock");
    certificate.host.name = string_at(host, "name");
    certificate.host.glibc = string_at(host, "glibc");
    const auto& changes = json.at("changes");
    certificate.changes = {changes.at("added"), changes.at("changed"), changes.at("removed")};
    certificate.host.driver.emplace().version = string_at(host.at("driver"), "version");
    for (const auto& gpu : host.at("gpus")) {
        certificate.host.gpus.push_back(
            {gpu.at("name"), gpu.at("capability"), gpu.at("memory_bytes"), gpu.at("selector")});
    }
    for (const auto& check : json.at("checks")) {
        const auto& gpu = check.at("gpu");
        const auto status =
            std::ranges::find(probe::status_names, string_at(check, "status")) - probe::status_names.begin();
        certificate.checks.push_back(
            {level_at(check), check.at("kind"), check.at("name"), check.at("package"),
             gpu.is_null() ? std::nullopt : std::optional(gpu.get<std::size_t>()),
             static_cast<Status>(status), check.at("detail"),
             code_named(string_at(check, "code"), Code::check_failed), check.at("hint"), ""});
        auto& read = certificate.checks.back();
        read.is_carried = check.value("carried", false);
        read.traceback = check.value("traceback", Strings());
        for (const auto& each : check.value("lacks", Json::array())) {
            if (const auto lack = probe::Lack::of(string_at(each, "kind"), each.at("name"), each.at("holder"),
                                                  each.at("asker"))) {
                read.lacks.push_back(*lack);
            }
        }
    }
    for (const auto& finding : json.at("findings")) {
        certificate.findings.push_back(read_finding(finding));
    }
    return certificate;
}

} // namespace

Strings probe_command(const fs::path& prefix, std::optional<Level> level) {
    Strings command{(prefix / "bin/gpuenv-probe").string(), "--json"};
    if (level) {
        append(command, {"--certify", to_string(*level)});
    }
    return command;
}

std::optional<Certificate> find_certificate(const std::string& text) {
    std::istringstream log(text);
    for (auto at = text.find('{'); at != std::string::npos; at = text.find('{', at + 1)) {
        if (at != 0 && text[at - 1] != '\n') {
            continue;
        }
        try {
            Json json;
            log.clear();
            log.seekg(static_cast<std::streamoff>(at)) >> json; // which stops at the object's end
            return certificate_from(json.contains("certificate") ? json.at("certificate") : json);
        } catch (const Json::exception&) {
            continue; // a log may have other objects
        }
    }
    return std::nullopt;
}

Certificate run_probe(const Launch& launch) {
    const auto finished = run_to_end(launch);
    if (auto certificate = find_certificate(finished.output)) {
        return std::move(*certificate);
    }
    Certificate none;
    none.findings.push_back(Finding::error(
        Code::probe_failed,
        std::string(trim(fmt::format("the probe ended with status {} and gave no certificate\n{}",
                                     finished.status, finished.errors))),
        "build the prefix again, on a file system that lets programs run", launch.arguments.front()));
    return none;
}

} // namespace gpuenv::certify
