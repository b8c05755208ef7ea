#include "image/base.hpp"

#include "archive/tar.hpp"
#include "image/registry.hpp"
#include "store/cache.hpp"
#include "support/json.hpp"
#include "support/workers.hpp"

namespace gpuenv::image {
namespace {

constexpr int deepest_index = 4;
constexpr std::uint64_t largest_config = 16 << 20;
constexpr unsigned parallel_pulls = 4;

/// Gives a descriptor its file in the cache.
using Fetch = std::function<Blob(const Blob& descriptor, bool is_manifest)>;

Error bad_base(std::string message, std::string hint) {
    return {Code::bad_base, std::move(message), std::move(hint)};
}

/// Docker's layers are OCI's under other names.
std::string layer_type(const std::string& type) {
    if (!contains(type, "tar") || type.ends_with("+encrypted")) {
        throw bad_base(fmt::format("it has a layer of type {}", double_quote(type)),
                       "name an ordinary container image");
    }
    return media::layer + (type.ends_with("gzip") ? "+gzip" : type.ends_with("zstd") ? "+zstd" : "");
}

std::string platform_of(const Json& json) {
    return string_at(json, "os") + "/" + string_at(json, "architecture");
}

Error wrong_platform(const Strings& platforms, const std::string& own_platform) {
    return bad_base(fmt::format("it is for {1}, not {0}", own_platform,
                                platforms.empty() ? "no platform" : prose_list(platforms)),
                    "name a base for " + own_platform);
}

/// Lower is better. An entry without a platform may be no image, and a variant past the first needs a newer
/// CPU.
std::pair<bool, std::string> rank_of(const Json& entry) {
    const auto variant = string_at(entry.value("platform", Json::object()), "variant");
    return {!entry.contains("platform"), variant == "v1" || variant == "v8" ? "" : variant};
}

/// Of equals the first is taken, as the specification asks.
Blob choose_platform(const Json& index, platform::Platform wanted) {
    const auto own_platform = oci_platform(wanted);
    Strings platforms;
    const Json* chosen = nullptr;
    for (const auto& entry : index.at("manifests")) {
        const auto platform =
            entry.value("platform", Json{{"os", "linux"}, {"architecture", about(wanted).oci}});
        add_once(platforms, platform_of(platform));
        if (platform_of(platform) == own_platform &&
            (chosen == nullptr || rank_of(entry) < rank_of(*chosen))) {
            chosen = &entry;
        }
    }
    if (chosen == nullptr) {
        throw wrong_platform(platforms, own_platform);
    }
    return Blob::from_descriptor(*chosen);
}

Base read_image(const Blob& top, const Fetch& fetch, platform::Platform platform) {
    auto blob = top;
    auto manifest = Json::parse(read_file(blob.file));
    for (int depth = 0; manifest.contains("manifests") && depth < deepest_index; ++depth) {
        blob = fetch(choose_platform(manifest, platform), true);
        manifest = Json::parse(read_file(blob.file));
    }
    const auto settings = Blob::from_descriptor(manifest.at("config"));
    if (settings.size > largest_config) {
        throw bad_base(fmt::format("its configuration is larger than {}", format_bytes(largest_config)),
                       "name an ordinary container image");
    }
    Base base{top.digest, blob.digest, {}, read_file(fetch(settings, false).file), {}};
    const auto config = Json::parse(base.config);
    if (platform_of(config) != oci_platform(platform)) {
        throw wrong_platform({platform_of(config)}, oci_platform(platform));
    }
    for (const auto& entry : manifest.at("layers")) {
        base.layers.push_back(Blob::from_descriptor(entry));
        base.layers.back().media_type = layer_type(base.layers.back().media_type);
    }
    if (config.at("rootfs").at("diff_ids").size() != base.layers.size()) {
        throw bad_base("its manifest and its configuration list different layers", "get the image anew");
    }
    parallel_for(base.layers.size(), parallel_pulls,
                 [&](std::size_t i) { base.layers[i] = fetch(base.layers[i], false); });
    return base;
}

Base pull(const BaseRequest& request, const BlobStore& store, fetch::Client& client, Progress& progress) {
    const auto reference = Reference::parse(
        request.reference.starts_with("docker://") ? request.reference.substr(9) : request.reference);
    Registry registry(client, reference, Registry::Access::pull, request.caller);
    const Fetch fetch = [&](Blob blob, bool is_manifest) {
        if (const auto file = store.find(blob.digest)) {
            blob.file = *file;
            return blob;
        }
        if (is_manifest) {
            return store.add(blob.media_type, registry.get_manifest(oci_digest(blob.digest)));
        }
        progress.step(fmt::format("Pulling {} of {} ({})", blob.digest.hex().substr(0, 12), reference.str(),
                                  format_bytes(blob.size)));
        const auto spool = request.cache / "downloads" / "v1" / blob.digest.hex();
        make_folders(spool.parent_path() / "locks");
        const auto turn = File::lock(spool.parent_path() / "locks" / spool.filename());
        return fetch::read_whole(
            [&] { return registry.get_blob(blob, spool); },
            [&](Stream& bytes) { return store.add(blob.media_type, bytes, blob, "a layer of the base"); });
    };
    const auto digest = reference.digest ? reference.digest : request.pinned;
    auto base =
        read_image(digest ? fetch({{}, *digest}, true) : store.add({}, registry.get_manifest(reference.tag)),
                   fetch, request.platform);
    base.name = reference.str();
    return base;
}

/// An OCI layout, or what `docker save` wrote, as a folder.
class Folder {
public:
    Folder(fs::path root, std::vector<archive::Member> links, const BlobStore& store,
           platform::Platform platform)
        : root_(std::move(root)), links_(std::move(links)), store_(store), platform_(platform) {}

    Base read(const std::string& tag) const {
        const Fetch fetch = [this](Blob blob, bool /*is_manifest*/) {
            if (const auto file = store_.find(blob.digest)) {
                blob.file = *file;
                return blob;
            }
            const auto name = "blobs/sha256/" + blob.digest.hex();
            FileStream stream(file(name));
            return store_.add(blob.media_type, stream, blob, name);
        };
        if (path_exists(root_ / "index.json")) {
            return read_image(fetch(from_index(tag), true), fetch, platform_);
        }
        if (path_exists(root_ / "manifest.json")) {
            return read_image(from_docker_manifest(tag), fetch, platform_);
        }
        throw bad_base("it is neither an OCI layout nor a saved image",
                       "make one with `docker save` or `skopeo copy`");
    }

private:
    /// `docker save` links a layer that it has written before.
    fs::path file(const std::string& name) const {
        const auto link = std::ranges::find(links_, name, &archive::Member::path);
        const bool is_link = link != links_.end() && !link->link.empty();
        return root_ /
               RelativePath::parse(is_link ? normal_path(join_path(dir_name(name), link->link)) : name).str();
    }

    /// The one image, or the one of that tag.
    static const Json& choose(const Json& images, const std::string& tag,
                              const std::function<Strings(const Json&)>& names_of) {
        Strings all;
        for (const auto& image : images) {
            const auto names = names_of(image);
            if (tag.empty() ? images.size() == 1 : std::ranges::any_of(names, [&](const std::string& name) {
                    return name == tag || name.ends_with(":" + tag) || name.ends_with("/" + tag);
                })) {
                return image;
            }
            append(all, names);
        }
        throw bad_base(
            tag.empty() ? fmt::format("it holds {} images", images.size())
                        : fmt::format("it has no image `{}`", tag),
            fmt::format("write oci:PATH:TAG; it has {}", all.empty() ? "no tags" : prose_list(all)));
    }

    Blob from_index(const std::string& tag) const {
        const auto text = read_file(root_ / "index.json");
        const auto images = Json::parse(text).at("manifests");
        const auto names_of = [](const Json& image) {
            const auto notes = image.value("annotations", Json::object());
            Strings names{string_at(notes, "org.opencontainers.image.ref.name"),
                          string_at(notes, "io.containerd.image.name")};
            std::erase(names, "");
            return names;
        };
        const bool by_platform =
            tag.empty() && images.size() > 1 && std::ranges::all_of(images, [&](const Json& image) {
                return image.contains("platform") && names_of(image) == names_of(images.front());
            });
        return by_platform ? choose_platform(Json::parse(text), platform_)
                           : Blob::from_descriptor(choose(images, tag, names_of));
    }

    Json import(const std::string& type, const std::string& name) const {
        const auto start = File::open(file(name)).read_at(0, 4);
        FileStream stream(file(name));
        return store_
            .add(type + (start.starts_with("\x1f\x8b") ? "+gzip"
                         : start == "\x28\xb5\x2f\xfd" ? "+zstd"
                                                       : ""),
                 stream)
            .descriptor();
    }

    Blob from_docker_manifest(const std::string& tag) const {
        const auto image = choose(Json::parse(read_file(root_ / "manifest.json")), tag, [](const Json& each) {
            return each.contains("RepoTags") && each["RepoTags"].is_array() ? each["RepoTags"].get<Strings>()
                                                                            : Strings();
        });
        Json manifest{{"schemaVersion", 2},
                      {"config", import(media::config, image.at("Config"))},
                      {"layers", Json::array()}};
        for (const auto& name : image.at("Layers")) {
            manifest["layers"].push_back(import(media::layer, name));
        }
        return store_.add(media::manifest, manifest.dump());
    }

    fs::path root_;
    std::vector<archive::Member> links_;
    const BlobStore& store_;
    platform::Platform platform_;
};

Base read_local(const fs::path& path, const std::string& tag, const BaseRequest& request,
                const BlobStore& store) {
    if (!path_exists(path)) {
        throw bad_base(fmt::format("there is no {}", path.string()),
                       "a base's path starts from the recipe's folder");
    }
    if (fs::is_directory(path)) {
        return Folder(path, {}, store, request.platform).read(tag);
    }
    const auto unpacked = store::scratch_folder(request.cache);
    archive::TreeWriter tree(unpacked.path());
    FileStream archive(path);
    archive::unpack_tar(archive, tree);
    return Folder(unpacked.path(), tree.members(), store, request.platform).read(tag);
}

Base open(const BaseRequest& request, fetch::Client& client, Progress& progress) {
    const BlobStore store(request.cache);
    const auto& text = request.reference;
    const auto [scheme, rest] = cut(text, ":");
    const bool has_scheme = has(Strings{"oci", "oci-archive", "docker-archive"}, scheme);
    const auto [path, tag] = cut(has_scheme ? rest : text, ":");
    if (!has_scheme && !text.starts_with('.') && !text.starts_with('/') && !path.ends_with(".tar") &&
        !path.ends_with(".tar.gz") && !path_exists(request.folder / path / "oci-layout")) {
        return pull(request, store, client, progress);
    }
    auto base = read_local(request.folder / path, std::string(tag), request, store);
    if (request.pinned && base.digest != *request.pinned) {
        throw Error(Code::stale_lock,
                    fmt::format("the base has changed since it was locked\nlocked: {}\nfound:  {}",
                                oci_digest(*request.pinned), oci_digest(base.digest)),
                    "run `gpuenv lock RECIPE --upgrade base` to take the new one");
    }
    return base;
}

} // namespace

Base open_base(const BaseRequest& request, fetch::Client& client, Progress& progress) {
    return with_context("while reading the base " + request.reference, [&] {
        try {
            return open(request, client, progress);
        } catch (const Json::exception& error) {
            throw bad_base(fmt::format("it is not a valid image\n{}", error.what()), "get the image anew");
        }
    });
}

} // namespace gpuenv::image
