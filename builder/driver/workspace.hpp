#pragma once

#include "driver/source_builds.hpp"
#include "resolve/problem.hpp"
#include "store/store.hpp"
#include "support/process.hpp"

namespace gpuenv::driver {

/// All that comes from the user's environment and configuration files.
struct Settings {
    fs::path cache;
    fetch::Url index;
    fetch::Url conda;
    fetch::Url redist;
    /// The mirror for an index that recipes/ names, such as "pytorch"; nothing for its own address.
    std::function<std::optional<fetch::Url>(const std::string& name)> mirror_of;
    std::vector<fs::path> knowledge_folders;
    fetch::Settings network;
    bool revalidate = false; ///< ask the indexes again even where the cache is fresh
    sources::Platform platform = sources::Platform::linux_x86_64;
    Variables caller = {};         ///< for the programs that gpuenv starts
    fs::path read_only_cache = {}; ///< the one that the user named, when `cache` has had to stand in for it
};

/// One recipe with the sources and the store that serve it.
class Workspace {
public:
    Workspace(const Settings& settings, const fs::path& recipe_file, Progress& given_progress);
    /// For a recipe that is in no file yet.
    Workspace(const Settings& settings,
              const std::function<recipe::Recipe(const recipe::Knowledge&)>& make_recipe,
              Progress& given_progress);

    const Settings& settings() const { return settings_; }
    fetch::Client& client() { return client_; }
    const recipe::Recipe& recipe() const { return recipe_; }
    const resolve::Catalog& catalog() const { return catalog_; }
    SourceBuilds& builds() { return builds_; }
    /// The lock beside the recipe, fresh or stale.
    std::optional<resolve::Lock> existing_lock() const;
    /// Fetches what the store lacks, and fills in the sizes and digests that the lock lacks. For a source
    /// package the result is its wheel.
    std::vector<std::shared_ptr<const store::Contents>> fetch(resolve::Lock& lock);
    std::shared_ptr<const store::Contents> fetch_archive(sources::Artifact& artifact);

    Progress& progress;

private:
    Settings settings_;
    std::optional<File> cache_in_use_;
    std::unique_ptr<recipe::Knowledge> knowledge_;
    recipe::Recipe recipe_;
    fetch::Client client_;
    fetch::Documents documents_;
    pypi::Indexes indexes_;
    conda::Channel channel_;
    redist::Mirror mirror_;
    SourceBuilds builds_{*this};
    resolve::Catalog catalog_;
    store::Store store_;
};

} // namespace gpuenv::driver
