#pragma once

#include "resolve/universe.hpp"

namespace gpuenv::resolve {

/// A package of conda-forge. Its candidates are builds, not versions.
class CondaPackage final : public Node {
public:
    CondaPackage(Universe& universe, std::string name);

    std::string name() const override { return name_; }
    std::size_t size() const override { return records_.size(); }
    std::string describe(const CandidateSet& candidates) const override;
    int tier() const override { return builds_.empty() ? Tier::ordinary : Tier::undeclared_provider; }
    std::size_t choose(const CandidateSet& allowed) override;
    std::vector<Rule> rules(std::size_t candidate) override;
    std::vector<Pin> pins(std::size_t candidate) override;
    std::vector<PinName> serving(std::size_t /*candidate*/) override { return {{name_, Ecosystem::conda}}; }

    const conda::Record& record(std::size_t candidate) const { return *records_[candidate]; }
    const CandidateSet& matching(const conda::MatchSpec& wanted);
    /// The NVIDIA libraries in a build.
    std::vector<const recipe::Build*> builds_of(std::size_t candidate) const;

private:
    Universe& universe_;
    std::string name_;
    std::vector<const conda::Record*> records_;
    std::vector<const recipe::Build*> builds_;
    std::map<std::string, CandidateSet> matches_;
};

/// Whether a build of `python` is ordinary CPython, the only kind whose wheels we choose.
bool is_standard_cpython(const conda::Record& record);

/// The rule by which `when` needs a match spec, which becomes the `what` of the edge.
Rule conda_rule(Universe& universe, const CandidateSet& when, lock::Edge edge,
                const conda::MatchSpec& wanted);

} // namespace gpuenv::resolve
