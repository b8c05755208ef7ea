#include "driver/supplies.hpp"

#include "driver/following.hpp"
#include "project/open.hpp"
#include "recipe/knowledge_reader.hpp"
#include "recipe/requirements_file.hpp"
#include "store/cache.hpp"

namespace gpuenv::driver {
namespace {

void complete(sources::Artifact& artifact, const store::Contents& contents) {
    artifact.sha256 = contents.sha256;
    artifact.size = contents.archive_size;
}

fetch::Settings network_of(const Settings& settings, const recipe::Knowledge& knowledge) {
    auto network = settings.network;
    network.bundle_folder = settings.cache / "http" / "v1" / "metadata";
    for (const auto& [name, index] : knowledge.indexes) {
        if (const auto mirror = settings.mirror_of(name); !mirror.empty()) {
            network.mirrors.add(index.address + "/", mirror);
        }
    }
    return network;
}

} // namespace

Supplies::Supplies(const Settings& settings, Progress& given_progress)
    : progress(given_progress), settings_(settings),
      cache_in_use_(store::lock_cache(settings.cache, store::Access::shared,
                                      [this] { progress.step("Waiting for `gpuenv cache` to end"); })),
      knowledge_(recipe::load_knowledge(settings.knowledge_folders, settings.platform)),
      client_(network_of(settings, *knowledge_), progress),
      documents_(client_, settings.cache / "http" / "v1", settings.revalidate),
      indexes_(documents_, settings.index, settings.platform, settings.caller),
      channel_(documents_, settings.conda, settings.platform),
      mirror_(documents_, settings.redist, settings.platform),
      catalog_{{indexes_, channel_, mirror_}, *knowledge_, builds_},
      store_(settings.cache, client_, progress, settings.read_only_cache, settings.caller,
             settings.platform) {
    for (const auto& [name, index] : knowledge_->indexes) {
        indexes_.add_known(name, index);
    }
    for (const auto& extra : settings.extra_indexes) {
        indexes_.add_extra(extra);
    }
}

recipe::Recipe Supplies::open_recipe(const fs::path& file, const recipe::Selection& selection) {
    auto recipe = project::open(
        file, *knowledge_, [this]() -> const sources::Catalog& { return catalog_; }, settings_.caller);
    recipe.spec.target.platform = settings_.platform;
    recipe.setup.knowledge = recipe::digest_of_knowledge(settings_.knowledge_folders);
    recipe.spec.follows = about(settings_.platform).is_macos() ? digest_to_follow(recipe) : "";
    recipe.select(selection);
    admit(recipe.spec, recipe.setup.build_env);
    return recipe;
}

void Supplies::admit(const recipe::Spec& spec, const std::map<std::string, Variables>& build_env) {
    recipe::admit_releases(spec.cuda, knowledge_->cuda);
    builds_.serve(spec, build_env);
    for (const auto& host : spec.trusted_hosts) {
        client_.trust(host);
    }
    for (const auto& index : spec.indexes) {
        indexes_.add(index.url.shown(), index.url);
    }
    for (const auto& url : spec.extra_indexes) {
        indexes_.add(url.shown(), url);
    }
    if (const auto& url = spec.default_index) {
        indexes_.add(url->shown(), *url);
    }
    for (const auto& links : spec.find_links) {
        indexes_.add(links.name, links.url);
    }
    for (const auto& package : spec.packages) {
        admit_address(package.value, spec.folder, "at " + package.where);
    }
}

void Supplies::admit_address(const pypi::Requirement& wanted, const fs::path& folder,
                             const std::string& where) {
    if (!recipe::archive_name(wanted.url).empty()) {
        const auto path = recipe::local_path(wanted.url, fs::absolute(folder / "."));
        indexes_.add(wanted.url, path ? fetch::Url::of_file(*path) : with_context(where, [&] {
                         return fetch::Url::parse(wanted.full_url(), settings_.caller);
                     }));
    }
}

std::vector<std::shared_ptr<const store::Contents>> Supplies::fetch(lock::Lock& lock, Pins pins,
                                                                    const Unread& is_unread) {
    std::vector<store::Wanted> wanted;
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < lock.pins.size(); ++i) {
        auto& pin = lock.pins[i];
        if (is_unread && is_unread(pin)) {
            continue;
        }
        const auto artifact = pin.artifact.is_source() ? builds_.wheel_of(pin, lock) : pin.artifact;
        // conda states the oldest macOS of its packages truly.
        if (artifact && !(about(settings_.platform).is_macos() && artifact->ecosystem() == Ecosystem::conda &&
                          artifact->sha256)) {
            wanted.push_back({*artifact, &catalog_.source_of(pin.artifact), false,
                              pins == Pins::new_from_index && !pin.artifact.is_source()});
            places.push_back(i);
        }
    }
    const auto fetched = store_.fetch(wanted);
    std::vector contents(lock.pins.size(),
                         std::make_shared<const store::Contents>(store::Contents{{}, Sha256::of("")}));
    for (std::size_t i = 0; i < fetched.size(); ++i) {
        contents[places[i]] = fetched[i];
        if (auto& artifact = lock.pins[places[i]].artifact; !artifact.is_source()) {
            complete(artifact, *fetched[i]);
            artifact.files = pins == Pins::locked || !fetched[i]->files ? artifact.files : fetched[i]->files;
        }
    }
    return contents;
}

Supplies& Supplies::for_this_machine() {
    if (settings_.platform == platform::native) {
        return *this;
    }
    if (!native_) {
        auto settings = settings_;
        settings.platform = platform::native;
        native_ = std::make_unique<Supplies>(settings, progress);
    }
    return *native_;
}

store::Originals Supplies::originals_of(const sources::Artifact& artifact, const store::Contents& contents) {
    if (auto kept = store::read_originals(contents)) {
        return std::move(*kept);
    }
    progress.step(fmt::format("An earlier gpuenv stored {} only as edited", artifact.title()));
    return store::read_originals(*store_.fetch({{artifact, &catalog_.source_of(artifact), true}}).front())
        .value();
}

std::shared_ptr<const store::Contents> Supplies::fetch_archive(sources::Artifact& artifact) {
    auto contents = store_.fetch({{artifact, &catalog_.source_of(artifact)}}).front();
    complete(artifact, *contents);
    return contents;
}

} // namespace gpuenv::driver
