#include "common/certificate.hpp"

#include <nlohmann/json.hpp>

namespace gpuenv::probe {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json describe(const Host& host) {
    Json driver;
    if (host.driver) {
        driver = {{"path", host.driver->path},
                  {"version", or_null(host.driver->version)},
                  {"kernel_module", or_null(host.driver->kernel_module)},
                  {"cuda", or_null(host.driver->cuda_release())}};
    }
    Json gpus = Json::array();
    for (const Gpu& gpu : host.gpus) {
        gpus.push_back({{"name", gpu.name},
                        {"capability", gpu.capability},
                        {"memory_bytes", gpu.memory_bytes},
                        {"selector", gpu.selector}});
    }
    return {{"name", host.name},   {"os", host.os},    {"kernel", host.kernel}, {"machine", host.machine},
            {"glibc", host.glibc}, {"driver", driver}, {"gpus", gpus}};
}

Json describe(const std::vector<Lack>& lacks) {
    Json list = Json::array();
    for (const Lack& lack : lacks) {
        list.push_back({{"kind", Lack::kind_names.at(static_cast<std::size_t>(lack.kind))},
                        {"name", lack.name},
                        {"holder", lack.holder},
                        {"asker", lack.asker}});
    }
    return list;
}

} // namespace

std::string render_json(const Certificate& certificate) {
    Json checks = Json::array();
    for (const Check& check : certificate.checks) {
        checks.push_back({{"level", to_string(check.level)},
                          {"name", check.name},
                          {"kind", check.kind},
                          {"package", check.package},
                          {"gpu", check.gpu ? Json(*check.gpu) : Json()},
                          {"status", to_string(check.status)},
                          {"detail", check.detail},
                          {"code", to_string(check.code)},
                          {"hint", check.hint},
                          {"lacks", describe(check.lacks)},
                          {"traceback", check.traceback},
                          {"stand_in_driver", check.used_stand_in_driver},
                          {"missed", check.missed},
                          {"partial", check.is_partial},
                          {"carried", check.is_carried}});
    }
    Json libraries = Json::array();
    for (const auto& [path, library] : certificate.libraries) {
        libraries.push_back({{"path", path}, {"package", library.package}, {"origin", library.origin}});
    }
    Json findings = Json::array();
    for (const Finding& finding : certificate.findings) {
        findings.push_back({{"severity", to_string(finding.severity)},
                            {"code", to_string(finding.code)},
                            {"message", finding.message},
                            {"file", finding.file},
                            {"hint", finding.hint}});
    }
    const Json root = {{"format", 1},
                       {"ok", certificate.ok},
                       {"level", to_string(certificate.level)},
                       {"name", certificate.name},
                       {"prefix", or_null(certificate.prefix)},
                       {"lock", or_null(certificate.lock)},
                       {"time", certificate.time},
                       {"host", describe(certificate.host)},
                       {"checks", checks},
                       {"libraries", libraries},
                       {"files_compared", certificate.files_compared},
                       {"changes",
                        {{"added", certificate.changes.added},
                         {"changed", certificate.changes.changed},
                         {"removed", certificate.changes.removed}}},
                       {"findings", findings}};
    // File names and a crashing child's output need not be UTF-8.
    return root.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace gpuenv::probe
