#include "image/manifest.hpp"

#include "common/activation.hpp"
#include "image/unmodified.hpp"
#include "support/json.hpp"

namespace gpuenv::image {
namespace {

const std::string usual_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const std::string annotation = "org.opencontainers.image.";

std::string rfc3339(Timestamp time) {
    const auto text = format_timestamp(time);
    return contains(text, "T") ? text : text + "T23:59:59Z";
}

std::string search_path(const Strings& lists) {
    Strings folders;
    for (const auto& folder : split(join(lists, ":"), ':')) {
        if (!folder.empty()) {
            add_once(folders, folder);
        }
    }
    return join(folders, ":");
}

Variables variables_from(const Description& description, const Json& inherited) {
    const auto root = fmt::format("/{}", environment_folder);
    Variables variables{{"PATH", usual_path}, {"LANG", "C.UTF-8"}};
    if (description.base) {
        variables.erase("LANG"); // it may have no such locale
    }
    for (const auto& pair : inherited) {
        const auto [name, value] = cut(pair.get_ref<const std::string&>(), "=");
        variables[std::string(name)] = value;
    }
    const auto library_path = std::exchange(variables["LD_LIBRARY_PATH"], "");
    variables["NVIDIA_VISIBLE_DEVICES"] = "all";
    variables.emplace("NVIDIA_DRIVER_CAPABILITIES", "compute,utility,video");
    if (!description.cuda.empty()) {
        variables["NVIDIA_REQUIRE_CUDA"] = "cuda>=" + description.cuda.str();
    }
    // GKE mounts the driver under /usr/local/nvidia and runs no ldconfig.
    variables["PATH"].insert(0, "/usr/local/nvidia/bin:");
    variables = common::Activation::of(root, description.has_nvcc, description.recipe.setup.env)
                    .applied_to(variables);
    variables["PATH"] = search_path({variables["PATH"]});
    variables["LD_LIBRARY_PATH"] =
        search_path({description.recipe.image.redistributable ? join_path(root, library_links) : "",
                     variables["LD_LIBRARY_PATH"], "/usr/local/nvidia/lib64", library_path});
    return variables;
}

Json annotations_of(const Description& description) {
    Json notes{{annotation + "created", rfc3339(description.time)},
               {annotation + "title", description.recipe.setup.name},
               {"gpuenv.lock", description.lock_digest},
               {"gpuenv.version", GPUENV_VERSION}};
    if (const auto& base = description.base) {
        notes[annotation + "base.digest"] = oci_digest(base->manifest);
        if (!base->name.empty()) {
            notes[annotation + "base.name"] = base->name;
        }
    }
    for (const auto& [key, value] : description.recipe.image.labels) {
        if (key.starts_with(annotation)) {
            notes[key] = value;
        }
    }
    return notes;
}

Json settings_of(const Description& description, const Json& inherited) {
    const auto& image = description.recipe.image;
    Json settings = Json::object();
    // Docker writes null for what is unset, and fields of its own that OCI has not got.
    for (const auto* key : {"User", "ExposedPorts", "Env", "Entrypoint", "Cmd", "Volumes", "WorkingDir",
                            "Labels", "StopSignal"}) {
        if (inherited.contains(key) && !inherited[key].is_null()) {
            settings[key] = inherited[key];
        }
    }
    settings["Env"] = mapped(variables_from(description, settings["Env"]),
                             [](const auto& pair) { return pair.first + "=" + pair.second; });
    if (image.entrypoint) {
        settings["Entrypoint"] = *image.entrypoint;
        settings.erase("Cmd"); // it held arguments for another program
    }
    if (image.cmd) {
        settings["Cmd"] = *image.cmd;
    }
    if (!image.user.empty()) {
        settings["User"] = image.user;
    }
    if (!image.workdir.empty()) {
        settings["WorkingDir"] = image.workdir;
    }
    for (const auto& port : image.ports) {
        settings["ExposedPorts"][port] = Json::object();
    }
    if (const auto& check = image.healthcheck) {
        auto test = check->command;
        test.insert(test.begin(), test.empty() ? "NONE" : "CMD");
        settings["Healthcheck"] = {{"Test", test}};
        settings["Healthcheck"].update(Json(check->settings));
    }
    settings["Labels"].update(annotations_of(description));
    for (const auto& [key, value] : image.labels) {
        settings["Labels"][key] = value;
    }
    return settings;
}

Json config_of(const Description& description, const std::vector<Packed>& layers) {
    auto base = description.base ? Json::parse(description.base->config)
                                 : Json{{"config", {{"Cmd", Strings{description.command}}}}};
    auto digests = base["rootfs"]["diff_ids"];
    auto history = base["history"];
    // Tools count the history's entries against the layers, and a base need not have any.
    for (auto missing = history.empty() ? digests.size() : 0; missing > 0; --missing) {
        history.push_back({{"created", rfc3339(0)}, {"comment", "base"}});
    }
    const auto created = rfc3339(description.time);
    for (const auto& layer : layers) {
        digests.push_back(oci_digest(layer.diff_id));
        history.push_back({{"created", created}, {"created_by", "gpuenv: " + layer.name}});
    }
    return {{"created", created},
            {"architecture", about(description.recipe.spec.target.platform).oci},
            {"os", "linux"},
            {"config", settings_of(description, base["config"])},
            {"rootfs", {{"type", "layers"}, {"diff_ids", digests}}},
            {"history", history}};
}

} // namespace

Variables variables_of(const Description& description) {
    return variables_from(description,
                          description.base ? Json::parse(description.base->config)["config"]["Env"] : Json());
}

Reference name_of(const recipe::Recipe& recipe) {
    return with_context("from `tag` in " + recipe.file().string(), [&] {
        return Reference::parse(recipe.image.tag.empty() ? repository_name(recipe.setup.name)
                                                         : recipe.image.tag);
    });
}

Image assemble(const Description& description, const std::vector<Packed>& layers, const BlobStore& store) {
    const auto config = store.add(media::config, to_text(config_of(description, layers), false));
    auto blobs = description.base ? description.base->layers : std::vector<Blob>();
    for (const auto& layer : layers) {
        blobs.push_back(layer.blob);
    }
    Json manifest{{"schemaVersion", 2}, {"mediaType", media::manifest}, {"config", config.descriptor()}};
    for (const auto& blob : blobs) {
        manifest["layers"].push_back(blob.descriptor());
    }
    manifest["annotations"] = annotations_of(description);
    return {name_of(description.recipe), store.add(media::manifest, to_text(manifest, false)), config, blobs,
            description.recipe.spec.target.platform};
}

} // namespace gpuenv::image
