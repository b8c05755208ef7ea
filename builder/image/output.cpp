#include "image/output.hpp"

#include "archive/tar.hpp"
#include "image/earlier_output.hpp"
#include "support/json.hpp"
#include "support/workers.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <atomic>

namespace gpuenv::image {
namespace {

constexpr const char* tag_key = "org.opencontainers.image.ref.name";
constexpr const char* name_key = "io.containerd.image.name";
/// The recipe's path from the layout, for an image that is named after it.
constexpr const char* recipe_key = "gpuenv.recipe";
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

std::string read_blob(const fs::path& folder, const Blob& blob) {
    return try_read_file(folder / path_of(blob.digest)).value_or("");
}

Json index_with(const Image& image, const Tagged& tagged, Json index) {
    auto entry = tagged.text.empty()
                     ? descriptor_of(image)
                     : Blob{media::index, Sha256::of(tagged.text), tagged.text.size()}.descriptor();
    entry["annotations"] = {{tag_key, image.name.tag}, {name_key, image.name.str()}};
    index["schemaVersion"] = 2;
    index["mediaType"] = media::index;
    index["manifests"].push_back(entry);
    return index;
}

Json read_index(const fs::path& folder) {
    auto index = Json::parse(try_read_file(folder / "index.json").value_or(""), nullptr, false);
    if (!index.is_object() || !(index["manifests"].is_array() || index["manifests"].is_null())) {
        throw Error(Code::bad_output, fmt::format("{} is damaged", (folder / "index.json").string()),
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

std::string note_of(const Json& entry, const char* key) {
    return string_at(entry.value("annotations", Json::object()), key);
}

/// Two projects may each have a recipe.yaml, whose images then have one name.
bool is_earlier_build(const Json& entry, const Image& image, const std::string& recipe,
                      const fs::path& folder) {
    const auto theirs = note_of(entry, recipe_key);
    const auto digest = Sha256::try_parse(cut(string_at(entry, "digest"), ":").second);
    return note_of(entry, name_key) == image.name.str() && digest &&
           is_own_manifest(try_read_file(folder / path_of(*digest)).value_or("")) &&
           (recipe.empty() || theirs.empty() || theirs == recipe || !path_exists(folder / theirs));
}

std::string free_tag(const Image& image, const Json& others) {
    const auto name = base_name(image.name.repository);
    auto tag = image.name.tag;
    for (unsigned number = 1;
         std::ranges::any_of(others, [&](const Json& entry) { return note_of(entry, tag_key) == tag; });
         ++number) {
        tag = fmt::format("{}{}:{}", name, number == 1 ? "" : fmt::format("-{}", number), image.name.tag);
    }
    return tag;
}

Placed update_layout(const Image& image, const std::string& recipe, const fs::path& folder,
                     const fs::path& staging) {
    make_folders(folder / "blobs/sha256");
    for (const auto& blob : blobs_of(image)) {
        place(blob, folder, staging);
    }
    place(image.manifest, folder, staging);

    auto index = read_index(folder);
    std::set<std::string> replaced;
    auto others = Json::array();
    std::string tag;
    std::string earlier;
    for (const auto& entry : index["manifests"]) {
        if (is_earlier_build(entry, image, recipe, folder)) {
            reach(entry, folder, replaced, true);
            tag = note_of(entry, tag_key);
            earlier = read_blob(folder, Blob::from_descriptor(entry));
        } else {
            others.push_back(entry);
        }
    }
    tag = tag.empty() ? free_tag(image, others) : tag;
    index["manifests"] = others;
    const auto tagged = with_other_platforms(image, earlier, std::bind_front(read_blob, folder));
    if (!tagged.text.empty()) {
        replace_file(folder / path_of(Sha256::of(tagged.text)), tagged.text);
    }
    index = index_with(image, tagged, index);
    auto& notes = index["manifests"].back()["annotations"];
    notes[tag_key] = tag;
    if (!recipe.empty()) {
        notes[recipe_key] = recipe;
    }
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
    return {tagged, tag};
}

/// Unpacks an earlier archive of this image, unless it has only this platform's. Returns what its tag names.
std::string open_earlier_archive(const Image& image, const fs::path& file, const fs::path& folder) {
    const auto index = Json::parse(index_of_own_archive(file), nullptr, false);
    for (const auto& entry : index.is_object() ? index.value("manifests", Json::array()) : Json::array()) {
        if (note_of(entry, name_key) == image.name.str() &&
            entry.value("platform", Json()) != descriptor_of(image)["platform"]) {
            archive::TreeWriter tree(folder);
            FileStream stream(file);
            archive::unpack_tar(stream, tree);
            return read_blob(folder, Blob::from_descriptor(entry));
        }
    }
    return {};
}

File lock_folder(const fs::path& folder) {
    auto turn = File::open(folder);
    ::flock(turn.descriptor(), LOCK_EX);
    return turn;
}

void check_layout(const fs::path& folder) {
    if (path_exists(folder / "oci-layout")) {
        read_index(folder);
    } else if (!fs::is_directory(folder) ||
               children_of(folder).size() != children_of(folder, {".gpuenv-staging-*"}).size()) {
        throw Error(Code::bad_output,
                    fmt::format("{} is in the way, and is not an OCI layout", folder.string()),
                    "name a new folder, a file that ends in .tar, or docker://REGISTRY/NAME:TAG");
    }
}

} // namespace

void claim_layout(const fs::path& folder) {
    if (path_exists(folder)) {
        const auto turn = fs::is_directory(folder) ? std::optional(lock_folder(folder)) : std::nullopt;
        check_layout(folder);
    }
}

Placed write_layout(const Image& image, const fs::path& recipe_file, const fs::path& folder) {
    const auto recipe = recipe_file.empty() ? "" : full_path(recipe_file).lexically_relative(folder).string();
    make_folders(folder);
    const auto turn = lock_folder(folder);
    check_layout(folder);
    const TempFolder staging(folder, ".gpuenv-staging-");
    if (path_exists(folder / "oci-layout")) {
        return update_layout(image, recipe, folder, staging.path());
    }
    const auto fresh = staging.path() / "layout";
    replace_file(fresh / "index.json", "{}");
    auto placed = update_layout(image, recipe, fresh, staging.path());
    write_new_file(fresh / "oci-layout", layout_marker);
    for (const auto* name : {"blobs", "index.json", "oci-layout"}) {
        rename_path(fresh / name, folder / name);
    }
    return placed;
}

Placed write_image_archive(const Image& image, Timestamp time, const fs::path& file) {
    auto name = image.name.str();
    for (const auto& implied : {docker_hub + "/library/", docker_hub + "/"}) {
        name.erase(0, name.starts_with(implied) ? implied.size() : 0);
    }
    Json for_docker{{"Config", path_of(image.config.digest)}, {"RepoTags", Strings{name}}};
    for (const auto& layer : image.layers) {
        for_docker["Layers"].push_back(path_of(layer.digest));
    }
    const TempFolder old(file.parent_path(), ".gpuenv-staging-");
    const auto tagged = with_other_platforms(image, open_earlier_archive(image, file, old.path()),
                                             std::bind_front(read_blob, old.path()));
    std::vector entries{Entry::text("oci-layout", std::string(layout_marker)),
                        Entry::text("index.json", to_text(index_with(image, tagged, {}), false)),
                        Entry::text("manifest.json", to_text(Json::array({for_docker}), false))};
    auto blobs = blobs_of(image);
    blobs.push_back(image.manifest);
    for (const auto& blob : blobs) {
        entries.push_back({.path = path_of(blob.digest), .source = blob.file.string(), .size = blob.size});
    }
    if (!tagged.text.empty()) {
        entries.push_back(Entry::text(path_of(Sha256::of(tagged.text)), tagged.text));
        std::set<std::string> kept;
        for (const auto index = Json::parse(tagged.text); const auto& entry : index.at("manifests")) {
            reach(entry, old.path(), kept, true);
        }
        for (const auto& path : kept) {
            if (std::ranges::find(entries, path, &Entry::path) == entries.end()) {
                entries.push_back({.path = path,
                                   .source = (old.path() / path).string(),
                                   .size = fs::file_size(old.path() / path)});
            }
        }
    }
    write_archive(entries, {Compression::none, time}, file);
    return {tagged};
}

Placed push(const Image& image, Registry& registry, Progress& progress) {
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
    const auto& tag = registry.reference().tag;
    const auto tagged = with_other_platforms(image, registry.find_manifest(tag),
                                             [&](const Blob& blob) { return registry.get_small_blob(blob); });
    registry.put_manifest(media::manifest, read_file(image.manifest.file),
                          tagged.text.empty() ? tag : oci_digest(image.manifest.digest));
    if (!tagged.text.empty()) {
        registry.put_manifest(media::index, tagged.text, tag);
    }
    return {tagged, {}, sent};
}

} // namespace gpuenv::image
