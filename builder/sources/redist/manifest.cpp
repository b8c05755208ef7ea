#include "sources/redist/manifest.hpp"

#include "support/dotted.hpp"
#include "support/json.hpp"

namespace gpuenv::redist {
namespace {

/// The driver belongs to the host, and so does whatever must match its version.
bool is_part_of_the_driver(const std::string& component) {
    return component.starts_with("nvidia_driver") || component == "cuda_compat";
}

unsigned cuda_major_in(std::string_view text) {
    return Dotted::leading(cut(text, "cuda").second)[0];
}

} // namespace

Manifest Manifest::parse(std::string_view text, const std::string& product, const std::string& label,
                         platform::Platform platform) {
    const char* own = about(platform).nvidia;
    const auto title = fmt::format("NVIDIA's manifest for {} {}", product, label);
    const auto json = parse_json(text, title);
    Manifest manifest;
    const auto add = [&](const std::string& component, const Json& entry, const Json& leaf,
                         unsigned cuda_major) {
        const auto path = RelativePath::try_parse(string_at(leaf, "relative_path"));
        const auto sha256 = Sha256::try_parse(string_at(leaf, "sha256"));
        const auto size = leaf.contains("size") && leaf["size"].is_number_unsigned()
                              ? leaf["size"].get<std::uint64_t>()
                              : parse_number(string_at(leaf, "size"));
        if (!path || !sha256 || !size) {
            return;
        }
        const std::string file(base_name(path->str()));
        if (cuda_major == 0) {
            cuda_major = std::max(cuda_major_in(cut(file, own).second), cuda_major_in(label));
        }
        manifest.archives_[component][cuda_major] = {
            sources::FromNvidia{join_path(product + "/redist", dir_name(path->str()))},
            component,
            string_at(entry, "version"),
            file,
            *size,
            sha256};
    };
    for (const auto& [component, entry] : json.items()) {
        const char* key = entry.contains(own) || !about(platform).is_linux() ? own : "linux-all";
        if (!entry.contains(key) || is_part_of_the_driver(component)) {
            continue;
        }
        add(component, entry, entry[key], 0);
        for (const auto& [variant, leaf] : entry[key].items()) {
            if (variant.starts_with("cuda")) {
                add(component, entry, leaf, cuda_major_in(variant));
            }
        }
    }
    if (manifest.archives_.empty()) {
        throw Error(Code::unsupported, title + " lists no archive with a checksum",
                    "NVIDIA's archives can be verified from CUDA 11.4.2 and cuDNN 8.5 on; for older ones use "
                    "`source: conda`");
    }
    return manifest;
}

const sources::Artifact* Manifest::find(const std::string& component, unsigned cuda_major) const {
    const auto variants = archives_.find(component);
    if (variants == archives_.end()) {
        return nullptr;
    }
    for (const unsigned major : {cuda_major, 0U}) {
        if (const auto found = variants->second.find(major); found != variants->second.end()) {
            return &found->second;
        }
    }
    return nullptr;
}

Strings Manifest::components() const {
    return mapped(archives_, [](const auto& entry) { return entry.first; });
}

} // namespace gpuenv::redist
