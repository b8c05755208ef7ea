// A JIT compiler may need several libraries from one minor release of CUDA, whichever that is. A rule joins
// only two packages, so the release is a package of its own, and each of its candidates constrains the slots.
#pragma once

#include "resolve/universe.hpp"

namespace gpuenv::resolve {

class SameRelease final : public Node {
public:
    SameRelease(Universe& universe, Strings libraries, unsigned cuda_major);

    std::string name() const override;
    std::size_t size() const override { return releases_.size(); }
    std::string describe(const CandidateSet& candidates) const override;
    /// After the slots, whose own preferences then decide.
    int tier() const override { return Tier::matched_release; }
    std::size_t choose(const CandidateSet& allowed) override { return allowed.members().front(); }
    std::vector<Rule> rules(std::size_t candidate) override;
    std::vector<PinName> serving(std::size_t /*candidate*/) override { return {}; }

private:
    Universe& universe_;
    Strings libraries_;
    std::vector<Dotted> releases_; ///< the newest first
};

/// The rule for a package's `same-release`, if it has one.
std::vector<Rule> same_release_rules(Universe& universe, const CandidateSet& when,
                                     const recipe::PackageFacts& facts);

} // namespace gpuenv::resolve
