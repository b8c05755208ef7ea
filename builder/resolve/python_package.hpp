#pragma once

#include "resolve/universe.hpp"

#include <span>

namespace gpuenv::resolve {

/// A project on a Python index. With an extra, it is a package of its own that needs the same
/// release of the project, and what the extra adds.
class PythonPackage final : public Node {
public:
    PythonPackage(Universe& universe, std::string project, std::string extra);

    std::string name() const override { return extra_.empty() ? project_ : project_ + "[" + extra_ + "]"; }
    std::size_t size() const override { return releases_.size(); }
    std::string describe(const CandidateSet& candidates) const override;
    int tier() const override;
    std::size_t choose(const CandidateSet& allowed) override;
    std::vector<Rule> rules(std::size_t candidate) override;
    std::vector<Pin> pins(std::size_t candidate) override;
    std::vector<PinName> serving(std::size_t /*candidate*/) override { return {{project_, Ecosystem::pypi}}; }

    std::string project() const override { return project_; }
    const std::string& extra() const { return extra_; }
    const Release& release(std::size_t candidate) const { return releases_[candidate]; }
    CandidateSet matching(const pypi::Specifiers& specifiers) const;
    bool is_provider() const { return !builds_.empty(); }
    /// On other platforms, the default build of a family's leader is often for the CPU alone.
    bool lacks_cuda_here(std::size_t candidate) const;

    /// The release that the recipe leans to: one that it prefers, else that of its date, else the newest.
    std::size_t favourite() const;

private:
    /// All releases, the most wanted first.
    const std::vector<std::size_t>& by_preference();
    /// The longer the walk back through the releases has been, the more of the `next` ones are fetched.
    void fetch_ahead(std::span<const std::size_t> next, const CandidateSet& allowed);
    /// Whether it has machine code for all the target's GPUs, where that is known without a download.
    std::optional<bool> is_native(std::size_t candidate) const;
    /// Whether it is worth trying in place of a release that has only PTX.
    bool may_be_native(std::size_t candidate) const;
    std::vector<const recipe::Build*> builds_of(std::size_t candidate) const;
    /// With the CUDA that the release's own requirements point to, where recipes/ does not say.
    recipe::PackageFacts facts_of(std::size_t candidate) const;
    /// Whether the recipe asks for this extra of no release in particular, and the newest has it.
    bool newest_has_wanted_extra() const;
    /// Ties each of the makers' wheels to its leader's releases.
    std::vector<Rule> leader_rules();
    /// The rules of a release that is there.
    std::vector<Rule> own_rules(std::size_t candidate);
    std::vector<Rule> lesson_rules(std::size_t candidate);
    /// Has the solve start again with the stub's index, unless that has been asked or is unknown.
    Reason meet_stub(const std::string& place) const;
    std::vector<Rule> companion_rules(std::size_t candidate, const recipe::PackageFacts& facts);
    /// What a repair forbids, if it forbids this release; else what repairs add to it.
    std::vector<Rule> repair_rules(std::size_t candidate);

    Universe& universe_;
    std::string project_;
    std::string extra_;
    const Releases& releases_;
    std::vector<const recipe::Build*> builds_;
    bool is_extension_;
    std::optional<std::size_t> kept_;
    std::vector<bool> is_fetched_;
    std::optional<std::size_t> centre_; ///< the favourite that `order_` is for
    std::vector<std::size_t> order_;
    std::size_t tried_ = 0;
    bool has_had_extra_ = false;
    bool has_told_leaders_ = false;
};

} // namespace gpuenv::resolve
