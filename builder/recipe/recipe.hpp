#pragma once

#include "common/error.hpp"
#include "common/process.hpp"
#include "recipe/image.hpp"
#include "recipe/knowledge.hpp"
#include "recipe/sandbox.hpp"
#include "sources/conda/match_spec.hpp"
#include "support/timestamp.hpp"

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

    const pypi::Requirement* find(const std::string& name) const;
};

/// All that decides the pins, and nothing else.
struct Spec {
    fs::path folder;        ///< where its paths start
    Located<Dotted> python; ///< empty: the newest that fits
    pypi::Specifiers python_range;
    std::vector<Located<pypi::Requirement>> packages;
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
    std::vector<Located<pypi::Requirement>> constraints;
    /// The only archives that a project may come from, by its name.
    std::map<std::string, Located<std::vector<Sha256>>> hashes;
    bool prereleases = false;

    std::string base; ///< of an image, which is pinned too; empty for `minimal`

    bool wants_python() const { return !python.value.empty() || !python_range.empty() || !packages.empty(); }
    BuildChoice build_of(const std::string& name) const {
        return builds.contains(name) ? builds.at(name) : BuildChoice();
    }
    /// Comments, order and spelling leave it alone.
    Sha256 digest() const;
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
};

/// A recipe file as validated values. docs/recipe.md describes each key.
struct Recipe {
    Spec spec;
    Setup setup;
    Image image = {};
    std::vector<Finding> remarks = {}; ///< on what was read otherwise than pip would
    /// As the user named it: the file, or a folder that has no recipe.
    fs::path given = {};
    bool is_inferred = false; ///< from other tools' files

    /// One that asks for nothing yet.
    static Recipe at(const fs::path& file);
    const fs::path& file() const { return setup.file; }
    /// STEM.lock, or STEM.PLATFORM.lock for another platform. A folder's stem is `gpuenv`.
    fs::path lock_file() const;
};

/// Adds to the tables a CUDA or cuDNN release that the recipe names and that they have not heard
/// of, so that it is looked for by name. Refuses one that is too old.
void admit_releases(const CudaChoice& choice, Cuda& cuda);

} // namespace gpuenv::recipe
