// Sonames take part in resolution as slots. A slot's candidates are the builds that can fill it.
// A package that uses the soname depends on the slot, each build depends on the package that holds
// it, and that package, whoever brought it, depends on the slot being filled by itself. So a
// missing provider is added, and two providers of one soname are a conflict like any other.
#pragma once

#include "resolve/universe.hpp"

namespace gpuenv::resolve {

class LibrarySlot final : public Node {
public:
    LibrarySlot(Universe& universe, std::string name);

    std::string name() const override { return name_; }
    std::size_t size() const override { return builds_.size(); }
    int tier() const override { return builds_.front()->library->single ? Tier::single_slot : Tier::slot; }
    std::size_t choose(const CandidateSet& allowed) override;
    std::vector<Rule> rules(std::size_t candidate) override;
    std::vector<Pin> pins(std::size_t candidate) override;
    std::vector<PinName> serving(std::size_t candidate) override;

    const recipe::Build& build(std::size_t candidate) const { return *builds_[candidate]; }
    /// Notes what `user` would like best, which orders the candidates and excludes none.
    void wish(const std::string& user, const Need& need) { wishes_[user] = need; }

private:
    Need common_wish() const;
    bool suits_the_gpus(const recipe::Build& build) const;
    int source_rank(const recipe::Build& build, bool headers) const;

    Universe& universe_;
    std::string name_;
    std::vector<const recipe::Build*> builds_;
    std::map<std::string, Need> wishes_;
};

/// The rule by which `when` of `owner` needs a library, or is ruled out for lack of one.
std::vector<Rule> need_rules(Universe& universe, Package& owner, const CandidateSet& when, const Need& need);

/// The rules by which `when` of `owner` needs nvcc and a C++ compiler that it accepts.
std::vector<Rule> compiler_rules(Universe& universe, Package& owner, const CandidateSet& when,
                                 const Dotted& cuda);

/// The rules by which a package that holds `builds` fills their slots.
std::vector<Rule> claim_rules(Universe& universe, const CandidateSet& when,
                              const std::vector<const recipe::Build*>& builds);

void note_provided(const std::vector<const recipe::Build*>& builds, Pin& pin);

} // namespace gpuenv::resolve
