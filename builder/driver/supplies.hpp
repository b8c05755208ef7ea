#pragma once

#include "common/process.hpp"
#include "driver/source_builds.hpp"
#include "resolve/problem.hpp"
#include "store/originals.hpp"
#include "store/store.hpp"

namespace gpuenv::driver {

/// All that comes from the user's environment and configuration files.
struct Settings {
    fs::path cache;
    fetch::Url index;
    fetch::Url conda;
    fetch::Url redist;
    /// The mirror for an index that recipes/ names, such as "pytorch"; empty for its own address.
    std::function<std::string(const std::string& name)> mirror_of;
    std::vector<fs::path> knowledge_folders;
    fetch::Settings network;
    bool revalidate = false; ///< ask the indexes again even where the cache is fresh
    platform::Platform platform = platform::native;
    Variables caller = {};         ///< for the programs that gpuenv starts
    fs::path read_only_cache = {}; ///< the one that the user named, when `cache` has had to stand in for it
    std::vector<pypi::ExtraIndex> extra_indexes = {};
};

/// Whose word the digests of some pins are. A lock that is only read gains nothing that was not in it.
enum class Pins { locked, new_with_hashes, new_from_index };

/// Whether a pin's archive need not be opened.
using Unread = std::function<bool(const lock::Pin&)>;

/// The sources of packages, the store, and what is known of both.
class Supplies {
public:
    Supplies(const Settings& settings, Progress& given_progress);

    /// Makes known the indexes, addresses and CUDA releases that a spec names.
    void admit(const recipe::Spec& spec, const std::map<std::string, Variables>& build_env = {});
    void admit_address(const pypi::Requirement& wanted, const fs::path& folder, const std::string& where);
    /// Reads a recipe, or a project that has none, for the settings' platform, and admits it.
    recipe::Recipe open_recipe(const fs::path& file, const recipe::Selection& selection);

    const Settings& settings() const { return settings_; }
    fetch::Client& client() { return client_; }
    const recipe::Knowledge& knowledge() const { return *knowledge_; }
    const resolve::Catalog& catalog() const { return catalog_; }
    SourceBuilds& builds() { return builds_; }
    /// For the tools that run here, whatever the platform that is built for.
    Supplies& for_this_machine();

    /// Fetches what the store lacks, and fills in the sizes and digests that the lock lacks. For a source
    /// package the result is its wheel. What need not be read has no members.
    std::vector<std::shared_ptr<const store::Contents>> fetch(lock::Lock& lock, Pins pins = Pins::locked,
                                                              const Unread& is_unread = {});
    std::shared_ptr<const store::Contents> fetch_archive(sources::Artifact& artifact);
    /// For an archive of which the store has edited a file.
    store::Originals originals_of(const sources::Artifact& artifact, const store::Contents& contents);

    Progress& progress;

private:
    Settings settings_;
    std::optional<File> cache_in_use_;
    std::unique_ptr<recipe::Knowledge> knowledge_;
    fetch::Client client_;
    fetch::Documents documents_;
    pypi::Indexes indexes_;
    conda::Channel channel_;
    redist::Mirror mirror_;
    SourceBuilds builds_{*this};
    resolve::Catalog catalog_;
    store::Store store_;
    std::unique_ptr<Supplies> native_;
};

} // namespace gpuenv::driver
