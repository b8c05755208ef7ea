#pragma once

#include "common/error.hpp"
#include "common/process.hpp"
#include "recipe/image.hpp"
#include "recipe/knowledge.hpp"
#include "recipe/sandbox.hpp"
#include "sources/conda/match_spec.hpp"
#include "support/timestamp.hpp"

#include <set>

namespace gpuenv::recipe {

/// A value with the place that it was written, such as "recipe.yaml:4".
template <class Value>
struct Located {
    Value value;
    std::string where = {};
};

struct Index {
    fetch::Url url;
    Strings packages; ///< when there are any, the index serves these and no others
};

/// An index's address as the user wrote it.
fetch::Url index_address(std::string_view text, const Variables& variables);

/// A page or folder of files.
struct Links {
    std::string name; ///< its address, or its path from the recipe
    fetch::Url url;
};

struct CudaChoice {
    Dotted version; ///< empty: chosen by gpuenv
    Dotted cudnn;
    std::optional<Ecosystem> source;
    Strings components;
    bool keep_static = false;
    std::string where;
};

/// One entry of the `build` key.
struct BuildChoice {
    bool always = false; ///< even where a wheel fits
    std::vector<pypi::Requirement> requirements;
    std::vector<conda::MatchSpec> system;
    Strings components;
    bool network = false;
    std::map<std::string, Strings> settings; ///< PEP 517's config_settings
};

enum class RunPathMode { strict, overridable };

/// What is taken where nothing decides. It only guides a first choice, so it makes no lock stale.
struct Leaning {
    /// The releases of this day are preferred. Empty: the newest.
    std::optional<Timestamp> date;
    bool date_from_pins = false; ///< it is to be that of the newest release that is pinned
    /// A version to prefer; and a package that the project's code may be given, if it imports it.
    std::vector<pypi::Requirement> packages;
    Dotted python;
    /// What the target's host has installed. Such a release is preferred where nothing else is.
    std::map<std::string, pypi::Version> installed = {};

    const pypi::Requirement* find(const std::string& name) const;
};

/// The lines that say what a spec asks for, under the package that each concerns, or under no name.
using Wishes = std::map<std::string, std::set<std::string>>;
/// The key in Wishes of one of conda's packages. That of Python's is its name.
inline std::string conda_key(const std::string& name) {
    return "conda " + name;
}

/// Which of a lock's targets and groups an environment is made of.
struct Selection {
    /// It decides which groups there are without a word: `dev`, none, or all.
    enum class Purpose { develop, ship, inspect };

    std::string target = {}; ///< empty for the first
    Strings with = {};
    Strings without = {};
    Purpose purpose = Purpose::develop;

    bool is_default() const { return target.empty() && with.empty() && without.empty(); }
};
inline const std::string default_group = "dev";

/// All that decides the pins, and nothing else.
struct Spec {
    fs::path folder;        ///< where its paths start
    Located<Dotted> python; ///< empty: the newest that fits
    pypi::Specifiers python_range;
    std::vector<Located<pypi::Requirement>> packages; ///< those of every group too
    std::set<std::string> chosen_groups;              ///< the others are locked, and not installed
    std::vector<Located<conda::MatchSpec>> system;
    CudaChoice cuda;
    Target target;
    std::optional<Timestamp> as_of;
    Leaning leaning;
    std::vector<Index> indexes;
    std::vector<pypi::Requirement> overrides;
    Strings exclude;
    std::map<std::string, BuildChoice> builds;
    // These come from requirements files, and mean what they do to pip.
    std::optional<fetch::Url> default_index; ///< in place of the user's own
    bool no_index = false;
    std::vector<fetch::Url> extra_indexes; ///< merged with the default index, not searched before it
    std::vector<Links> find_links;
    Strings trusted_hosts;
    std::vector<Located<pypi::Requirement>> constraints;
    /// The only archives that a project may come from, by its name.
    std::map<std::string, Located<std::vector<Sha256>>> hashes;
    bool prereleases = false;

    std::string base;         ///< of an image, which is pinned too; empty for `minimal`
    std::string follows = {}; ///< for a Mac: a digest of the pins for Linux, which its own stay close to

    bool wants_python() const { return !python.value.empty() || !python_range.empty() || !packages.empty(); }
    BuildChoice build_of(const std::string& name) const {
        return builds.contains(name) ? builds.at(name) : BuildChoice();
    }
    /// Comments, order and spelling leave them alone. Locks before format 3 took every byte of a folder's
    /// project files for a wish.
    Wishes wishes(bool whole_files = false) const;
    Sha256 digest(bool whole_files = false) const;
};

/// What shapes a prefix and its checks, whatever the pins.
struct Setup {
    std::string name;
    fs::path file = {}; ///< the recipe's
    RunPathMode run_path = RunPathMode::strict;
    Variables env = {};
    std::map<std::string, Variables> build_env = {}; ///< by the name of the package that is built
    Strings check_imports = {};
    Strings check_commands = {};
    Strings check_code = {}; ///< the project's scripts and packages, as paths from its folder
    SandboxChoice sandbox = {};
    std::string knowledge = {}; ///< a digest of the user's own; empty without any
    Selection selection = {};
    std::string spec_digest = {};
    std::set<fs::path> editable = {}; ///< the full paths of the folders whose code is used where it lies
};

/// A recipe file as validated values. docs/recipe.md describes each key.
struct Recipe {
    Spec spec;
    Setup setup;
    Image image = {};
    std::vector<Finding> remarks = {}; ///< on what was read otherwise than pip would
    /// As the user named it: the file, or a folder that has no recipe.
    fs::path given = {};
    bool is_inferred = false;         ///< from other tools' files
    fs::path source = {};             ///< the file that lists its packages, if there is one
    bool is_own_project = false;      ///< it is a folder's recipe.yaml or [tool.gpuenv]
    std::vector<Target> targets = {}; ///< empty without `targets`
    std::set<std::string> groups = {};
    /// For a one-off run: the folder that takes its lock and prefix, and a lock whose pins it starts from.
    fs::path home = {};
    fs::path first_lock = {};
    fs::path pins = {}; ///< a lock that is built as it is, and that the spec was made from

    /// One that asks for nothing yet.
    static Recipe at(const fs::path& file);
    const fs::path& file() const { return setup.file; }
    /// The last step of reading one. Refuses a name that it does not have.
    void select(const Selection& selection);
    /// STEM.lock, or STEM.PLATFORM.lock for any but the usual platform. A folder's stem is `gpuenv`.
    fs::path lock_file(platform::Platform platform) const;
    fs::path lock_file() const { return lock_file(spec.target.platform); }
};

/// Adds to the tables a CUDA or cuDNN release that the recipe names and that they have not heard
/// of, so that it is looked for by name. Refuses one that is too old.
void admit_releases(const CudaChoice& choice, Cuda& cuda);

} // namespace gpuenv::recipe
