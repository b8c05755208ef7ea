#include "image/output.hpp"

#include "support/json.hpp"
#include "support/workers.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <atomic>

namespace gpuenv::image {
namespace {

constexpr const char* tag_key = "org.opencontainers.image.ref.name";
constexpr const char* name_key = "io.containerd.image.name";
constexpr std::string_view layout_marker = R"({"imageLayoutVersion":"1.0.0"})";
constexpr unsigned parallel_pushes = 4;

std::string path_of(const Sha256& digest) {
    return "blobs/sha256/" + digest.hex();
}

/// Each once, the largest first.
std::vector<Blob> blobs_of(const Image& image) {
    std::vector<Blob> blobs{image.config};
    for (const auto& layer : image.layers) {
        if (std::ranges::find(blobs, layer.digest, &Blob::digest) == blobs.end()) {
            blobs.push_back(layer);
        }
    }
    std::ranges::stable_sort(blobs, std::greater(), &Blob::size);
    return blobs;
}

Json index_with(const Image& image, Json index) {
    auto entry = image.manifest.descriptor();
    entry["platform"] = {{"architecture", "amd64"}, {"os", "linux"}};
    entry["annotations"] = {{tag_key, image.name.tag}, {name_key, image.name.str()}};
    index["schemaVersion"] = 2;
    index["mediaType"] = media::index;
    index["manifests"].push_back(entry);
    return index;
}

Json read_index(const fs::path& folder) {
    auto index = Json::parse(try_read_file(folder / "index.json").value_or(""), nullptr, false);
    if (!index.is_object() || !(index["manifests"].is_array() || index["manifests"].is_null())) {
        throw Error(Fault::input, "bad-output",
                    fmt::format("{} is damaged", (folder / "index.json").string()),
                    "move the layout away, or name another");
    }
    return index;
}

void place(const Blob& blob, const fs::path& folder, const fs::path& staging) {
    const auto file = folder / path_of(blob.digest);
    std::error_code ignored;
    if (fs::equivalent(blob.file, file, ignored)) {
        return;
    }
    const auto next = staging / "blob";
    if (::link(blob.file.c_str(), next.c_str()) != 0) {
        // A copy keeps the sealed time, so one that still has it has not been written to.
        if (fs::file_size(file, ignored) == blob.size &&
            fs::last_write_time(file) == fs::last_write_time(blob.file)) {
            return;
        }
        fs::copy_file(blob.file, next);
        fs::last_write_time(next, fs::last_write_time(blob.file));
    }
    rename_path(next, file);
}

/// Adds the digests that a descriptor leads to.
void reach(const Json& descriptor, const fs::path& folder, std::set<std::string>& digests, bool is_document) {
    const auto digest = Sha256::try_parse(cut(string_at(descriptor, "digest"), ":").second);
    if (!digest || !digests.insert(path_of(*digest)).second || !is_document) {
        return;
    }
    auto document = Json::parse(try_read_file(folder / path_of(*digest)).value_or(""), nullptr, false);
    if (!document.is_object()) {
        return;
    }
    reach(document["config"], folder, digests, false);
    reach(document["subject"], folder, digests, true);
    for (const auto* key : {"layers", "manifests"}) {
        for (const auto& child : document[key]) {
            reach(child, folder, digests, key == std::string_view("manifests"));
        }
    }
}

void update_layout(const Image& image, const fs::path& folder, const fs::path& staging) {
    make_folders(folder / "blobs/sha256");
    for (const auto& blob : blobs_of(image)) {
        place(blob, folder, staging);
    }
    place(image.manifest, folder, staging);

    auto index = read_index(folder);
    std::set<std::string> replaced;
    auto others = Json::array();
    for (const auto& entry : index["manifests"]) {
        if (string_at(entry.value("annotations", Json::object()), tag_key) == image.name.tag) {
            reach(entry, folder, replaced, true);
        } else {
            others.push_back(entry);
        }
    }
    index["manifests"] = others;
    index = index_with(image, index);
    replace_file(folder / "index.json", to_text(index, false));

    std::set<std::string> used;
    for (const auto& entry : index["manifests"]) {
        reach(entry, folder, used, true);
    }
    for (const auto& path : replaced) {
        if (!used.contains(path)) {
            ::unlink((folder / path).c_str());
        }
    }
}

} // namespace

void claim_layout(const fs::path& folder) {
    std::error_code failed;
    if (path_exists(folder / "oci-layout")) {
        read_index(folder);
    } else if (path_exists(folder) && !(fs::is_directory(folder, failed) && fs::is_empty(folder, failed))) {
        throw Error(Fault::input, "bad-output",
                    fmt::format("{} is in the way, and is not an OCI layout", folder.string()),
                    "name a new folder, a file that ends in .tar, or docker://REGISTRY/NAME:TAG");
    }
}

void claim_file(const fs::path& file) {
    if (path_exists(file) && !fs::is_regular_file(file)) {
        throw Error(Fault::input, "bad-output",
                    fmt::format("{} is in the way, and is not a file", file.string()), "name a file");
    }
}

void write_layout(const Image& image, const fs::path& folder) {
    claim_layout(folder);
    if (path_exists(folder / "oci-layout")) {
        const auto turn = File::open(folder);
        ::flock(turn.descriptor(), LOCK_EX);
        const TempFolder staging(folder, ".gpuenv-staging-");
        update_layout(image, folder, staging.path());
        return;
    }
    // An empty folder may be a mount point, which cannot be replaced, so that is filled from within.
    const bool exists = path_exists(folder);
    const TempFolder staging(exists ? folder : folder.parent_path(), ".gpuenv-staging-");
    const auto fresh = staging.path() / "layout";
    replace_file(fresh / "index.json", "{}");
    update_layout(image, fresh, staging.path());
    write_new_file(fresh / "oci-layout", layout_marker);
    if (!exists) {
        rename_path(fresh, folder);
        return;
    }
    for (const auto* name : {"blobs", "index.json", "oci-layout"}) {
        rename_path(fresh / name, folder / name);
    }
}

void write_image_archive(const Image& image, Timestamp time, const fs::path& file) {
    auto name = image.name.str();
    for (const auto& implied : {docker_hub + "/library/", docker_hub + "/"}) {
        name.erase(0, name.starts_with(implied) ? implied.size() : 0);
    }
    Json for_docker{{"Config", path_of(image.config.digest)}, {"RepoTags", Strings{name}}};
    for (const auto& layer : image.layers) {
        for_docker["Layers"].push_back(path_of(layer.digest));
    }
    std::vector entries{Entry::text("oci-layout", std::string(layout_marker)),
                        Entry::text("index.json", to_text(index_with(image, {}), false)),
                        Entry::text("manifest.json", to_text(Json::array({for_docker}), false))};
    auto blobs = blobs_of(image);
    blobs.push_back(image.manifest);
    for (const auto& blob : blobs) {
        entries.push_back({.path = path_of(blob.digest), .source = blob.file.string(), .size = blob.size});
    }
    write_archive(entries, {Compression::none, time}, file);
}

std::uint64_t push(const Image& image, Registry& registry, Progress& progress) {
    registry.connect();
    const auto blobs = blobs_of(image);
    std::atomic<std::uint64_t> sent = 0;
    parallel_for(blobs.size(), parallel_pushes, [&](std::size_t i) {
        if (!registry.has_blob(blobs[i])) {
            progress.step(fmt::format("Pushing {} ({})", blobs[i].digest.hex().substr(0, 12),
                                      format_bytes(blobs[i].size)));
            registry.put_blob(blobs[i]);
            sent += blobs[i].size;
        }
    });
    registry.put_manifest(image.manifest);
    return sent;
}

} // namespace gpuenv::image
