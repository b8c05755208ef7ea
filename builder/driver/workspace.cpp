#include "driver/workspace.hpp"

#include "recipe/knowledge_reader.hpp"
#include "recipe/recipe_reader.hpp"

namespace gpuenv::driver {

Workspace::Workspace(const Settings& settings, const fs::path& recipe_file, Progress& given_progress)
    : progress(given_progress), settings_(settings),
      knowledge_(recipe::load_knowledge(settings.knowledge_folders)),
      recipe_(recipe::read_recipe(recipe_file, *knowledge_)), client_(settings.network, progress),
      documents_(client_, settings.cache / "http" / "v1", settings.revalidate),
      indexes_(documents_, settings.index), channel_(documents_, settings.conda, settings.platform),
      mirror_(documents_, settings.redist), catalog_{*knowledge_, indexes_, channel_, mirror_},
      store_(settings.cache, client_, progress) {
    recipe_.target.platform = settings.platform;

    recipe::admit_releases(recipe_.cuda, knowledge_->cuda);
    for (const auto& [name, address] : knowledge_->indexes) {
        indexes_.add(name, settings.mirror_of(name).value_or(fetch::Url::parse(address)));
    }
    for (const auto& index : recipe_.indexes) {
        indexes_.add(index.url.str(), index.url);
    }
}

std::optional<resolve::Lock> Workspace::existing_lock() const {
    const auto file = recipe_.lock_file();
    return path_exists(file) ? std::optional(resolve::parse_lock(read_file(file), file.string()))
                             : std::nullopt;
}

std::vector<std::shared_ptr<const store::Contents>> Workspace::fetch(resolve::Lock& lock) {
    std::vector<store::Wanted> wanted;
    wanted.reserve(lock.pins.size());
    for (const auto& pin : lock.pins) {
        wanted.push_back({pin.artifact, &catalog_.source(pin.artifact.ecosystem)});
    }
    auto contents = store_.fetch(wanted);
    for (std::size_t i = 0; i < contents.size(); ++i) {
        lock.pins[i].artifact.sha256 = contents[i]->sha256;
        lock.pins[i].artifact.size = contents[i]->archive_size;
    }
    return contents;
}

} // namespace gpuenv::driver
