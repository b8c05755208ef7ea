#include "export/sbom.hpp"

#include "sources/pypi/metadata.hpp"
#include "sources/pypi/wheel.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::exports {
namespace {

/// The `License` field often holds the whole text, of which no line is a name.
constexpr std::size_t longest_name = 120;

Licence wheel_licence(std::string_view metadata) {
    const auto headers = pypi::parse_headers(metadata);
    if (const auto expression = headers.find("license-expression"); expression != headers.end()) {
        return {expression->second, true};
    }
    const auto field = headers.find("license");
    const auto stated = field == headers.end() || field->second == "UNKNOWN" ? "" : field->second;
    if (!stated.empty() && stated.size() <= longest_name) {
        return {stated};
    }
    Strings classified;
    for (auto [at, end] = headers.equal_range("classifier"); at != end; ++at) {
        if (at->second.starts_with("License ::")) {
            classified.emplace_back(trim(at->second.substr(at->second.rfind("::") + 2)));
        }
    }
    return {classified.empty() && !stated.empty() ? "see the package's METADATA" : join(classified, "; ")};
}

std::string package_url(const sources::Artifact& artifact) {
    const auto release = fmt::format("{}@{}", artifact.name,
                                     replace_all(replace_all(artifact.version, "+", "%2B"), "!", "%21"));
    if (const auto* channel = artifact.from<sources::FromChannel>()) {
        return fmt::format("pkg:conda/{}?channel=conda-forge&subdir={}", release, channel->subdir);
    }
    return (artifact.ecosystem() == Ecosystem::pypi ? "pkg:pypi/" : "pkg:generic/nvidia/") + release;
}

Json component(const sources::Artifact& artifact, const Licence& licence) {
    Json json{{"type", "library"},
              {"bom-ref", package_url(artifact)},
              {"name", artifact.name},
              {"version", artifact.version},
              {"purl", package_url(artifact)}};
    if (artifact.sha256) {
        json["hashes"].push_back({{"alg", "SHA-256"}, {"content", artifact.sha256->hex()}});
    }
    if (licence.is_expression) {
        json["licenses"].push_back({{"expression", licence.text}});
    } else if (!licence.text.empty()) {
        json["licenses"].push_back({{"license", {{"name", licence.text}}}});
    }
    const auto* git = artifact.from<sources::FromGit>();
    for (const auto& [name, value] : {std::pair("gpuenv:file", artifact.file),
                                      {"gpuenv:url", artifact.reference()},
                                      {"gpuenv:commit", git != nullptr ? git->commit : ""}}) {
        if (!value.empty()) {
            json["properties"].push_back({{"name", name}, {"value", value}});
        }
    }
    return json;
}

Json dependencies(const std::string& reference, const std::optional<lock::PinName>& from,
                  const std::vector<lock::Pin>& pins) {
    std::set<std::string> needed;
    for (const auto& pin : pins) {
        if (pin.has_edge_from(from)) {
            needed.insert(package_url(pin.artifact));
        }
    }
    needed.erase(reference);
    return {{"ref", reference}, {"dependsOn", needed}};
}

} // namespace

Licence licence_of(const sources::Artifact& artifact, const sources::Unpacked& unpacked) {
    if (artifact.ecosystem() == Ecosystem::redist) {
        return {"NVIDIA Proprietary Software"};
    }
    if (artifact.ecosystem() == Ecosystem::conda) {
        return {string_at(
            parse_json(try_read_file(unpacked.root / "info/index.json").value_or("{}"), "info/index.json"),
            "license")};
    }
    const auto metadata = std::ranges::find_if(unpacked.members, [](const archive::Member& member) {
        return pypi::is_dist_info_file(member.path, "METADATA");
    });
    return metadata == unpacked.members.end() ? Licence{} : wheel_licence(unpacked.read(metadata->path));
}

std::string cyclonedx(const std::string& name, const std::vector<lock::Pin>& pins,
                      const std::vector<Licence>& licences) {
    const Json tool{{"type", "application"}, {"name", "gpuenv"}, {"version", GPUENV_VERSION}};
    Json json{{"bomFormat", "CycloneDX"}, {"specVersion", "1.5"}, {"version", 1}};
    json["metadata"] = {{"tools", {{"components", Json::array({tool})}}},
                        {"component", {{"type", "application"}, {"bom-ref", "recipe"}, {"name", name}}}};
    json["components"] = Json::array();
    json["dependencies"].push_back(dependencies("recipe", std::nullopt, pins));
    std::set<std::string> listed;
    for (std::size_t i = 0; i < pins.size(); ++i) {
        const auto& artifact = pins[i].artifact;
        if (listed.insert(package_url(artifact)).second) {
            json["components"].push_back(component(artifact, licences.empty() ? Licence{} : licences[i]));
            json["dependencies"].push_back(dependencies(package_url(artifact), pins[i].name(), pins));
        }
    }
    return to_text(json);
}

} // namespace gpuenv::exports
