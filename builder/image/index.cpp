#include "image/index.hpp"

#include "image/earlier_output.hpp"
#include "support/json.hpp"

namespace gpuenv::image {
namespace {

Json entries_for(const std::string& document, const std::function<std::string(const Blob&)>& read) {
    const auto json = Json::parse(document);
    if (json.contains("manifests")) {
        return json.at("manifests");
    }
    const auto config = Json::parse(read(Blob::from_descriptor(json.at("config"))), nullptr, false);
    auto entry = Blob{media::manifest, Sha256::of(document), document.size()}.descriptor();
    entry["platform"] = {{"architecture", string_at(config, "architecture")}, {"os", "linux"}};
    return config.is_object() ? Json::array({entry}) : Json::array();
}

} // namespace

Json descriptor_of(const Image& image) {
    auto entry = image.manifest.descriptor();
    entry["platform"] = {{"architecture", about(image.platform).oci}, {"os", "linux"}};
    return entry;
}

Tagged with_other_platforms(const Image& image, const std::string& earlier,
                            const std::function<std::string(const Blob&)>& read) {
    std::map<std::string, Json> by_platform{{oci_platform(image.platform), descriptor_of(image)}};
    for (const auto& entry : is_own_manifest(earlier) ? entries_for(earlier, read) : Json::array()) {
        by_platform.emplace("linux/" + string_at(entry.value("platform", Json::object()), "architecture"),
                            entry);
    }
    Tagged tagged;
    Json index{{"schemaVersion", 2}, {"mediaType", media::index}};
    for (const auto& [platform, entry] : by_platform) {
        tagged.platforms.push_back(platform);
        index["manifests"].push_back(entry);
    }
    index["annotations"] = {{"gpuenv.version", GPUENV_VERSION}};
    tagged.text = by_platform.size() > 1 ? to_text(index, false) : "";
    return tagged;
}

} // namespace gpuenv::image
