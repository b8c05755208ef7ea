#pragma once

#include "resolve/package.hpp"
#include "resolve/problem.hpp"

namespace gpuenv::resolve {

/// What a maker's wheel goes with.
struct BuiltFor {
    std::string leader;
    std::vector<pypi::Version> releases; ///< of the leader, the newest first
    Dotted cuda;
    bool is_guess = false; ///< no listing says that the file is there
};

/// One version of a Python project, as this target sees it. An extension has one for each of its maker's
/// wheels.
struct Release {
    pypi::Version version;
    const pypi::Project* project = nullptr;
    std::shared_ptr<const pypi::Link> wheel = {}; ///< the best one for the target, or else the source archive
    std::optional<Reason> unusable = {};
    bool too_late = false;                  ///< unusable because of `as-of`
    std::optional<Timestamp> uploaded = {}; ///< its first file; wheels for later Pythons may follow years on
    bool is_last_resort = false;            ///< a pre-release that the recipe has not asked for
    std::shared_ptr<const BuiltFor> built_for = {};

    bool is_source() const { return wheel != nullptr && wheel->name.tags.empty(); }
    sources::Artifact artifact() const;
};

using Releases = std::vector<Release>;

/// Applies the recipe to Python's indexes: which index, which wheel, which requirements. It fetches
/// ahead of the solver on a pool of threads, guessing that each newest release will be chosen.
class PythonReleases {
public:
    /// How many pages and metadata files are fetched at once.
    static constexpr unsigned most_requests = 48;

    PythonReleases(const Catalog& catalog, const Problem& problem, const Assumptions& assumptions);

    /// Newest first; none when no index has the project.
    const Releases& of(const std::string& name);
    const pypi::Metadata& metadata(const Release& release);
    /// Nothing for a guess that the server does not have.
    std::optional<sources::Artifact> artifact(const Release& release);
    /// Whether the recipe's own lines allow this version.
    bool is_allowed(const std::string& name, const pypi::Version& version) const;
    /// Whether the recipe chooses this release, by its version or under `build`.
    bool is_named(const Release& release) const;
    /// Those of `declared` that `extra` adds on the target, after exclusions and overrides.
    std::vector<pypi::Requirement> effective(const std::vector<pypi::Requirement>& declared,
                                             const std::string& extra) const;
    /// The earlier pin's place in `releases`, if it is still there.
    std::optional<std::size_t> kept(const std::string& name, const Releases& releases) const;
    /// Why the interpreter does not meet a Requires-Python, if it does not.
    std::optional<Reason> python_objection(const std::string& requires_python) const;

    void prefetch(const pypi::Requirement& requirement);
    void prefetch(const Release& release);

    /// For a warning that `name` is built from source: the release of its leader that has a wheel, and is
    /// nearest to `chosen`, else the newest.
    std::optional<pypi::Version> nearest_with_prebuilt(const std::string& name,
                                                       const std::optional<pypi::Version>& chosen);
    /// Those that are asked for the project. None are where the recipe has settled its origin.
    std::vector<const recipe::Place*> places(const std::string& name);

private:
    friend class Prebuilt;
    /// What the indexes list, before any policy.
    Releases listed(const std::string& name);
    std::vector<const pypi::Project*> asked_projects(const std::string& name);
    std::vector<const pypi::Project*> projects(const std::string& name);
    /// The release's wheel or source archive; null when it has neither that can be used.
    const pypi::Link* best_link(const pypi::Project& project,
                                const std::vector<const pypi::Link*>& links) const;
    std::optional<Reason> judge_python(const std::string& requires_python) const;
    bool is_late(const pypi::Link& link) const;
    Release judge(const pypi::Project& project, const std::vector<const pypi::Link*>& links) const;
    void apply_policies(const std::string& name, Releases& releases) const;
    /// What the recipe itself says of a project.
    std::vector<pypi::Specifiers> asked(const std::string& name) const;

    const Catalog& catalog_;
    const Problem& problem_;
    const Assumptions& assumptions_;
    pypi::Environment environment_;
    pypi::Tags tags_;
    Memo<Releases> releases_;
    Memo<bool> prefetched_;
    mutable Memo<std::optional<Reason>> python_objections_;
    WorkerPool pool_{most_requests}; // last, so that its jobs end before what they use
};

} // namespace gpuenv::resolve
