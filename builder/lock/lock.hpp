#pragma once

#include "lock/edge.hpp"
#include "lock/repair.hpp"
#include "recipe/recipe.hpp"
#include "support/timestamp.hpp"

namespace gpuenv::lock {

/// One archive of an environment, and why it is there.
struct Pin {
    sources::Artifact artifact;
    /// The index gave no SHA-256, so the lock's is that of our own first download.
    bool digest_computed = false;
    std::vector<Edge> because = {};
    Strings stands_in_for = {};
    Strings provides = {}; ///< NVIDIA libraries, by their names in recipes/
    Dotted cuda = {};      ///< the CUDA that it belongs to or was built for, where known
    /// For a source package: the environment of its build system, and that of its compilers.
    std::vector<Pin> built_with = {};
    std::vector<Pin> compiled_with = {};
    bool builds_online = false; ///< so the lock does not pin all that goes into it
    std::string wishes = {};    ///< a short digest of what the recipe says of it

    std::string title() const { return artifact.title(); }
    PinName name() const { return {artifact.name, artifact.ecosystem()}; }
    bool is_wanted_by(const Pin& other) const { return has_edge_from(other.name()); }
    /// Whether the recipe asks for it.
    bool is_direct() const { return has_edge_from(std::nullopt); }
    bool has_edge_from(const std::optional<PinName>& from) const {
        return std::ranges::find(because, from, &Edge::from) != because.end();
    }
    /// For people: who wants it, with `root` for the recipe, and why.
    Strings wanters(const std::string& root) const;
    Strings reasons() const { return mapped(because, &Edge::sentence); }
};

/// The image that a recipe's image is built on.
struct BasePin {
    std::string reference; ///< as the recipe has it
    Sha256 digest;
    Dotted glibc;
};

constexpr unsigned newest_format = 3;

/// The graph of an environment. docs/formats.md describes its file.
struct Lock {
    Sha256 recipe_digest; ///< from format 3 on, of the wishes that concern none of its pins
    recipe::Target target;
    /// The date to which an earlier release of gpuenv moved all pins, to repair an import.
    std::optional<Timestamp> repaired_as_of = {};
    std::vector<Pin> pins = {}; ///< sorted by name
    std::optional<BasePin> base = {};
    /// A lock is written in the format that it was read in, since prefixes and images record its digest.
    std::uint64_t format = newest_format;
    std::vector<Repair> repairs = {};
    std::vector<Lock> others = {}; ///< for the recipe's further targets
    /// Two branches' changes have met in it, and left conflict markers or pins that do not fit together.
    bool is_torn = false;

    /// Notes what the pins were chosen for.
    void sign(const recipe::Wishes& wishes);
    bool is_for(const recipe::Spec& spec) const;
    /// The part for one target; null if there is none.
    const Lock* part(const std::string& target_name) const;
    /// What is left when the recipe's other groups are not installed, and without other targets.
    Lock with_groups(const std::set<std::string>& groups) const;
    /// Whether every pin has a reason, and has a version that each reason allows.
    bool holds_together() const;

    const Pin* find(Ecosystem ecosystem, std::string_view name) const;
    /// The interpreter's series, such as "3.11"; empty without one.
    std::string python() const;
    Dotted cuda() const;
    /// Whether a pin that `wanted` accepts has an edge to `pin`.
    bool has_parent(const Pin& pin, const std::function<bool(const Pin&)>& wanted) const;
    /// The shortest way from the recipe to a package, as sentences.
    Strings chain_to(const Pin& pin) const;
};

/// The newest CUDA that any of them belongs to; empty when there is none.
Dotted cuda_of(const std::vector<Pin>& pins);

/// Every archive must have its SHA-256.
std::string to_text(const Lock& lock);
Lock parse_lock(std::string_view text, const std::string& file);

} // namespace gpuenv::lock
