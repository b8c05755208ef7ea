#include "driver/workspace.hpp"

#include "recipe/knowledge_reader.hpp"
#include "recipe/recipe_reader.hpp"
#include "recipe/requirements_file.hpp"
#include "store/cache.hpp"

namespace gpuenv::driver {
namespace {

void complete(sources::Artifact& artifact, const store::Contents& contents) {
    artifact.sha256 = contents.sha256;
    artifact.size = contents.archive_size;
}

} // namespace

Workspace::Workspace(const Settings& settings, const fs::path& recipe_file, Progress& given_progress)
    : Workspace(
          settings,
          [&](const recipe::Knowledge& knowledge) {
              return recipe::read_recipe(recipe_file, knowledge, settings.caller);
          },
          given_progress) {}

Workspace::Workspace(const Settings& settings,
                     const std::function<recipe::Recipe(const recipe::Knowledge&)>& make_recipe,
                     Progress& given_progress)
    : progress(given_progress), settings_(settings),
      cache_in_use_(store::lock_cache(settings.cache, store::Access::shared,
                                      [this] { progress.step("Waiting for `gpuenv cache` to end"); })),
      knowledge_(recipe::load_knowledge(settings.knowledge_folders)), recipe_(make_recipe(*knowledge_)),
      client_(settings.network, progress),
      documents_(client_, settings.cache / "http" / "v1", settings.revalidate),
      indexes_(documents_, settings.index, settings.platform),
      channel_(documents_, settings.conda, settings.platform),
      mirror_(documents_, settings.redist, settings.platform),
      catalog_{*knowledge_, indexes_, channel_, mirror_, builds_},
      store_(settings.cache, client_, progress, settings.read_only_cache) {
    recipe_.target.platform = settings.platform;

    recipe::admit_releases(recipe_.cuda, knowledge_->cuda);
    for (const auto& [name, address] : knowledge_->indexes) {
        indexes_.add(name, settings.mirror_of(name).value_or(fetch::Url::parse(address)));
    }
    for (const auto& index : recipe_.indexes) {
        indexes_.add(index.url.str(), index.url);
    }
    for (const auto& url : recipe_.extra_indexes) {
        indexes_.add(url.str(), url);
    }
    if (const auto& url = recipe_.default_index) {
        indexes_.add(url->str(), *url);
    }
    for (const auto& links : recipe_.find_links) {
        indexes_.add(links.name, links.url);
    }
    for (const auto& package : recipe_.packages) {
        if (const auto& url = package.value.url; !recipe::archive_name(url).empty()) {
            const auto path = recipe::local_path(url, fs::absolute(recipe_.file).parent_path());
            indexes_.add(url, path ? fetch::Url::of_file(*path) : with_context("at " + package.where, [&] {
                             return fetch::Url::parse(package.value.full_url());
                         }));
        }
    }
}

std::optional<resolve::Lock> Workspace::existing_lock() const {
    const auto file = recipe_.lock_file();
    if (!path_exists(file)) {
        return std::nullopt;
    }
    const auto text = try_read_input(file, "bad-lock");
    return resolve::parse_lock(text ? *text : read_file(file), file.string()); // which says why it cannot
}

std::vector<std::shared_ptr<const store::Contents>> Workspace::fetch(resolve::Lock& lock) {
    std::vector<store::Wanted> wanted;
    wanted.reserve(lock.pins.size());
    for (auto& pin : lock.pins) {
        wanted.push_back({pin.artifact.is_source() ? builds_.wheel_of(pin, lock.target) : pin.artifact,
                          &catalog_.source(pin.artifact.ecosystem)});
    }
    auto contents = store_.fetch(wanted);
    for (std::size_t i = 0; i < contents.size(); ++i) {
        if (!lock.pins[i].artifact.is_source()) {
            complete(lock.pins[i].artifact, *contents[i]);
        }
    }
    return contents;
}

std::shared_ptr<const store::Contents> Workspace::fetch_archive(sources::Artifact& artifact) {
    auto contents = store_.fetch({{artifact, &catalog_.source(artifact.ecosystem)}}).front();
    complete(artifact, *contents);
    return contents;
}

} // namespace gpuenv::driver
