#pragma once

#include "common/error.hpp"
#include "common/text.hpp"
#include "lock/edge.hpp"
#include "recipe/fit.hpp"
#include "resolve/candidate_set.hpp"

namespace gpuenv::resolve {

class Package;

/// Why a rule exists, for people.
struct Reason {
    /// What follows the package and its versions in a sentence: "needs numpy<2". Empty for a rule
    /// that is only bookkeeping.
    std::string text;
    /// The finding's code, when the rule is more than a declared dependency.
    Code code = {};
    std::string hint = {};
    /// For the recipe's own rules: where it says so.
    std::string where = {};
    /// A requirement that nothing can meet, so that leaving it out may be offered.
    std::string missing = {};
    std::string file = {};
    std::optional<lock::Edge> edge = {}; ///< for a dependency: what a lock will record, but for who has it
    bool blames_python = false;
    bool blames_prerelease = false;
    bool blames_label = false;    ///< a release without a label is kept from a leader that has one
    bool awaits_prebuilt = false; ///< the release may be taken once no maker's wheel will do

    static Reason of(const lock::Edge& edge) { return {.text = edge.predicate(), .edge = edge}; }
    static Reason of(const recipe::Objection& objection) { return {objection.text, objection.code}; }
    /// The same dependency, with why it cannot be met.
    Reason but(const std::string& ending, Code cause, std::string cure = {}) const {
        return {text + ending, cause, std::move(cure), where, missing, file, edge};
    }
};

/// When the package is one of `when`, `other` must be one of `allowed`; a set that allows absence
/// makes it a constraint. Without `other`, those candidates cannot be used at all.
struct Rule {
    CandidateSet when;
    Reason reason;
    Package* other = nullptr;
    CandidateSet allowed = {};
};

/// Anything that the solver picks one candidate of: a project, a conda package, a CUDA library.
class Package {
public:
    Package() = default;
    Package(const Package&) = delete;
    Package& operator=(const Package&) = delete;
    virtual ~Package() = default;

    virtual std::string name() const = 0;
    /// The name without an extra.
    virtual std::string project() const { return name(); }
    virtual std::size_t size() const = 0;
    /// The name with some of its versions: "torch 2.1.0 to 2.3.1".
    virtual std::string describe(const CandidateSet& /*candidates*/) const { return name(); }
    /// Packages of a lower tier are decided first.
    virtual int tier() const { return 0; }
    /// The most wanted of `allowed`, which is not empty.
    virtual std::size_t choose(const CandidateSet& allowed) = 0;
    /// Asked at most once for each candidate. A rule that a lock is to record has that candidate in
    /// its `when`.
    virtual std::vector<Rule> rules(std::size_t candidate) = 0;

    CandidateSet only(std::size_t candidate) const { return CandidateSet::only(size(), candidate); }
    template <class Predicate>
    CandidateSet where(const Predicate& wanted) const {
        return CandidateSet::where(size(), wanted);
    }
};

/// "2.5.1", "2.0.0 or 2.1.0", or "1.0 to 2.1.0 (14 releases)", from versions listed newest first.
std::string describe_versions(Strings newest_first);

} // namespace gpuenv::resolve
