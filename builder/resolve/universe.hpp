#pragma once

#include "resolve/python_releases.hpp"
#include "resolve/solver.hpp"

#include <set>

namespace gpuenv::resolve {

class CondaPackage;
class LibrarySlot;
class PythonPackage;
class SameRelease;

/// A solver's package that ends up in a lock.
class Node : public Package {
public:
    /// The archives that choosing `candidate` adds.
    virtual std::vector<Pin> pins(std::size_t /*candidate*/) { return {}; }
    /// The archives that serve whoever depends on this package.
    virtual std::vector<PinName> serving(std::size_t candidate) = 0;
};

/// The order of decisions. An extension follows its leader. A slot comes after the packages that may pin its
/// provider, and before a provider that nothing but slots and other providers asks for.
enum Tier { upgraded = -1, ordinary, extension, single_slot, slot, matched_release, undeclared_provider };

/// Every package of one solve, made when first named. The recipe is its root.
class Universe final : public Package {
public:
    Universe(const Catalog& given_catalog, const Problem& given_problem, Assumptions given_assumptions);
    ~Universe() override;

    std::string name() const override { return "the recipe"; }
    std::size_t size() const override { return 1; }
    std::size_t choose(const CandidateSet& /*allowed*/) override { return 0; }
    std::vector<Rule> rules(std::size_t candidate) override;

    /// The project, or the one that stands in for it.
    PythonPackage& python(const std::string& name, const std::string& extra = {});
    CondaPackage& conda(const std::string& name);
    LibrarySlot& slot(const std::string& name);
    SameRelease& same_release(const Strings& libraries, unsigned cuda_major);

    /// The rules for what inspection has taught about a release. `file` tells conda's builds apart, and
    /// `origin` those of an extension.
    std::vector<Rule> learned(Package& owner, std::size_t candidate, const lock::Release& release,
                              const std::string& file = {}, const sources::Origin* origin = nullptr);
    /// The pins of a solved problem, each with its reasons.
    std::vector<Pin> pins(const Outcome& outcome);

    const Catalog& catalog;
    const Problem& problem;
    const Assumptions assumptions;
    /// NVIDIA's wheels that the recipe or a framework asks for by name.
    std::set<std::string> declared_providers;
    /// Frameworks with a release that does not fit the recipe's CUDA or target, and the first such sentence.
    std::map<std::string, std::string> unfit;
    /// The requirements on twins whose versions their stand-ins were not held to.
    std::vector<pypi::Requirement> waived;
    /// The projects of which only pre-releases meet some requirement.
    std::set<std::string> only_prereleases;
    /// The extensions of which the solver came to a release that waits for the makers' wheels.
    std::set<std::string> unbuilt;
    /// The label of a family's build that may serve the target, where the default build does not.
    std::string variant_for_target;
    /// When the newest release that needs a project came out. It counts on what was current then.
    std::map<std::string, Timestamp> needed_at;
    PythonReleases releases;

private:
    template <class Kind, class... Arguments>
    Kind& find_or_make(const std::string& key, Arguments&&... arguments);

    std::map<std::string, std::unique_ptr<Node>> nodes_;
};

} // namespace gpuenv::resolve
