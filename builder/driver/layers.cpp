#include "driver/layers.hpp"

#include "certify/plan.hpp"
#include "driver/emulator.hpp"
#include "image/bytecode.hpp"
#include "image/contents.hpp"
#include "image/pack.hpp"
#include "prefix/contents.hpp"
#include "prefix/writer.hpp"

namespace gpuenv::driver {
namespace {

prefix::Item sbom(const std::string& name, const link::Environment& environment, const Ground* ground) {
    auto pins = environment.lock.pins;
    auto licences = licences_of(environment);
    for (std::size_t i = 0; ground != nullptr && i < ground->pins.size(); ++i) {
        const auto& pin = ground->pins[i];
        if (std::ranges::none_of(
                pins, [&](const lock::Pin& other) { return other.artifact.file == pin.artifact.file; })) {
            pins.push_back(pin);
            pins.back().because.clear();
            licences.push_back(ground->licences[i]);
        }
    }
    return {.path = join_path(prefix::own_folder, "sbom.cdx.json"),
            .bytes = exports::cyclonedx(name, pins, licences)};
}

/// A wheel's are in its own folder already, and so are those of NVIDIA's archives.
void add_licence_texts(const link::Environment& environment, std::vector<prefix::Item>& items) {
    for (const auto& package : environment.packages) {
        for (const auto& member :
             package.is(Ecosystem::conda) ? package.contents->members : std::vector<archive::Member>()) {
            if (!member.link.empty() ||
                !any_glob_matches({"info/licenses/*", "info/LICENSE*"}, member.path)) {
                continue;
            }
            const auto path = fmt::format("share/licenses/{}/{}", package.pin.artifact.name,
                                          replace_all(cut(member.path, "info/").second, "licenses/", ""));
            if (environment.tree.find(path) == nullptr) {
                items.push_back({.path = path, .bytes = package.contents->read(member.path)});
            }
        }
    }
}

/// The interpreter alone: with no package and no old bytecode, nothing else can colour what it compiles.
Strings write_interpreter(const std::vector<prefix::Item>& items, const std::string& python,
                          const fs::path& folder, Supplies& supplies) {
    std::vector<prefix::Item> needed;
    std::ranges::copy_if(items, std::back_inserter(needed), [](const prefix::Item& item) {
        return item.node != nullptr && item.package->is(Ecosystem::conda) && !item.package->is_provider() &&
               !contains(item.path, "/__pycache__/");
    });
    const prefix::Location location{folder.string(), python, prefix::Location::Use::pack};
    prefix::write_items(needed, location, folder);
    const auto emulator = open_emulator(supplies, folder / "emulator");
    auto command = emulator ? emulator->command() : Strings();
    command.push_back(location.interpreter());
    return command;
}

} // namespace

std::vector<prefix::Item> shipped_items(const Settled& settled, const recipe::Setup& setup,
                                        const prefix::Location& location, const Ground* ground) {
    const auto& environment = *settled.environment;
    auto items = prefix::list_contents(environment, settled.linked.plan, setup, location);
    items.push_back(sbom(setup.name, environment, ground));
    add_licence_texts(environment, items);
    return items;
}

std::vector<image::Layer> environment_layers(const Settled& settled, recipe::Setup setup,
                                             const LayerRequest& request, const fs::path& scratch,
                                             Supplies& supplies) {
    const auto& environment = *settled.environment;
    const bool movable = request.use == prefix::Location::Use::pack;
    const prefix::Location location{movable ? image::pack_placeholder
                                            : "/" + std::string(image::environment_folder),
                                    environment.lock.python(), request.use};
    setup.check_commands.clear(); // they run in the recipe's folder, which stays behind

    auto items = shipped_items(settled, setup, location, request.ground);
    certify::add_probe(request.probe, environment, settled.linked, setup, items);
    const auto unmodified =
        !request.unmodified
            ? image::UnmodifiedFiles()
            : image::restore(image::edited_nvidia_files(environment, location), [&](const auto& package) {
                  return supplies.originals_of(package.pin.artifact, *package.contents);
              });
    if (movable) {
        items.push_back(image::relocation_list(items, unmodified));
    }
    const auto links = request.unmodified && !movable
                           ? image::links_to_libraries(environment, settled.linked.plan)
                           : std::vector<link::Node>();
    for (const auto& link : links) {
        items.push_back({link.path, link.package, &link});
    }
    auto contents = image::list_entries(environment, items, location, unmodified, scratch / "files");

    std::vector<std::vector<image::Entry>> bytecode;
    if (const auto* interpreter = environment.interpreter(); interpreter != nullptr && request.bytecode) {
        std::vector<const std::vector<image::Entry>*> groups;
        groups.reserve(contents.packages.size() + 1);
        for (const auto& package : contents.packages) {
            groups.push_back(&package.entries);
        }
        groups.push_back(&contents.generated.entries);
        bytecode = image::compile_groups(
            groups,
            {location.python, interpreter->package->contents->sha256.hex(),
             [&] { return write_interpreter(items, location.python, scratch / "python", supplies); }},
            supplies.settings().cache, supplies.progress);
    }
    return image::arrange_layers(std::move(contents), std::move(bytecode), request.budget);
}

} // namespace gpuenv::driver
