#include "sources/redist/mirror.hpp"

#include "archive/tar.hpp"
#include "archive/zip.hpp"
#include "support/dotted.hpp"

namespace gpuenv::redist {
namespace {

/// nvcc links these into every program, so a toolkit is not whole without them.
bool is_optional_static_library(std::string_view path) {
    const auto name = base_name(path);
    return name.ends_with(".a") && name != "libcudart_static.a" && name != "libcudadevrt.a" &&
           name != "libculibos.a";
}

/// Older cuTENSOR keeps one build for each CUDA in `lib/11`, `lib/11.0`, `lib/12`...
std::optional<Dotted> variant_folder(std::string_view path) {
    return path.starts_with("lib/") ? Dotted::try_parse(cut(path.substr(4), "/").first) : std::nullopt;
}

} // namespace

const Manifest* Mirror::manifest(const std::string& product, const std::string& label) {
    const auto& manifest = manifests_.get(product + " " + label, [&]() -> std::optional<Manifest> {
        const auto document =
            documents_.get(url_ / fmt::format("{}/redist/redistrib_{}.json", product, label));
        return document ? std::optional(Manifest::parse(read_file(document->file), product, label, platform_))
                        : std::nullopt;
    });
    return manifest ? &*manifest : nullptr;
}

Strings Mirror::labels(const std::string& product) {
    const auto page = documents_.get(url_ / (product + "/redist/"), "text/html", true);
    Strings labels;
    for (const auto& word : words(page ? read_file(page->file) : "", "\"'<>/ ")) {
        if (glob_matches("redistrib_*.json", word)) {
            add_once(labels, std::string(cut(cut(word, "_").second, ".json").first));
        }
    }
    std::ranges::sort(labels, std::greater(),
                      [](const std::string& label) { return std::pair(Dotted::leading(label), label); });
    return labels;
}

fetch::Url Mirror::locate(const sources::Artifact& artifact) {
    return url_ / std::get<sources::FromNvidia>(artifact.origin).folder / artifact.file;
}

void Mirror::unpack(const sources::Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const {
    if (artifact.file.ends_with(".zip")) {
        archive::stream_zip(archive, [&](const std::string& name, Stream& contents) {
            tree.add_file(RelativePath::parse(name), contents, false);
        });
        return;
    }
    archive::unpack_tar(archive, tree, [&](const std::string& path) {
        return std::get<sources::FromNvidia>(artifact.origin).keep_static ||
               !is_optional_static_library(path);
    });
}

sources::Layout Mirror::layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                               const sources::Scheme& scheme) const {
    sources::Layout layout;
    for (const auto& member : unpacked.members) {
        std::string path(cut(member.path, "/").second);
        if (const auto variant = variant_folder(path)) {
            if (variant->str() != std::to_string(std::get<sources::FromNvidia>(artifact.origin).cuda_major)) {
                continue;
            }
            path = "lib" + path.substr(4 + variant->str().size());
        }
        if (path.starts_with("lib64/")) {
            path.replace(0, 5, "lib");
        }
        // Every archive has a LICENSE at its top, and each must be kept.
        if (!contains(path, "/") && member.link.empty()) {
            path = fmt::format("share/licenses/{}/{}", artifact.name, base_name(member.path));
        }
        if (!path.empty()) {
            // As conda does it, since Windows would take `lib` for Python's own `Lib`.
            layout.files.push_back({join_path(scheme.is_windows() ? "Library" : "", path), &member});
        }
    }
    if (scheme.is_windows()) {
        return layout;
    }
    // nvcc and CMake look for the libraries in lib64.
    static const archive::Member lib64{.path = "lib64", .link = "lib"};
    layout.files.push_back({lib64.path, &lib64});
    return layout;
}

} // namespace gpuenv::redist
