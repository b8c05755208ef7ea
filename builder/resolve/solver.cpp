#include "resolve/solver.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace gpuenv::resolve {
namespace {

constexpr std::size_t nothing = SIZE_MAX;
/// After so many releases of one package were lost to the choice of another, the two swap places.
/// Otherwise the first would be walked back to a release so old that it has no dependencies.
constexpr int losses_before_swap = 5;
/// Taking a term off a package's list and putting it back costs about as much as this many looks at it.
constexpr std::size_t steps_to_rest = 30;

using Terms = std::map<std::size_t, CandidateSet>; // by package

struct Incompatibility {
    Terms terms;
    std::size_t rule = nothing;
    std::pair<std::size_t, std::size_t> parents = {nothing, nothing};
};

struct Assignment {
    std::size_t package;
    CandidateSet allowed; ///< with all earlier assignments to the package
    std::size_t level;
    std::size_t cause; ///< `nothing` for a decision
    /// The incompatibilities that it has made harmless. After a long walk they are nearly all there are.
    std::vector<std::size_t> dormant = {};
};

struct State {
    Package* package;
    CandidateSet anything;
    std::vector<std::size_t> assignments = {};
    std::set<std::size_t, std::greater<>> incompatibilities = {}; ///< but for the dormant ones
    std::map<std::size_t, std::vector<std::size_t>> rules_by_candidate = {};
    bool decided = false;
    int losses = 0;
    int urgency = 0;
};

class Solver {
public:
    Outcome run(Package& root, std::size_t max_steps) {
        const auto first = id_of(root);
        add({{{first, ~root.only(0)}}});
        propagate(first);
        while (failure_ == nothing) {
            const auto next = next_package();
            if (next == nothing) {
                return solution();
            }
            if (steps_ > max_steps) {
                throw Error(Code::too_complex,
                            fmt::format("no solution was found in {} steps; the solver was at {}", max_steps,
                                        states_[next].package->name()),
                            "pin the main packages, or set `as-of`");
            }
            try_best_candidate(next);
        }
        return refutation();
    }

private:
    std::size_t id_of(Package& package) {
        const auto [at, added] = ids_.emplace(&package, states_.size());
        if (added) {
            states_.push_back({&package, ~CandidateSet::none(package.size())});
        }
        return at->second;
    }

    const CandidateSet& allowed(std::size_t package) const {
        const auto& state = states_[package];
        return state.assignments.empty() ? state.anything : trail_[state.assignments.back()].allowed;
    }

    std::size_t record(Incompatibility incompatibility) {
        std::erase_if(incompatibility.terms,
                      [&](const auto& term) { return states_[term.first].anything.within(term.second); });
        incompatibilities_.push_back(std::move(incompatibility));
        return incompatibilities_.size() - 1;
    }

    void watch(std::size_t index) {
        for (const auto& [package, term] : incompatibilities_[index].terms) {
            states_[package].incompatibilities.insert(index);
        }
    }

    void add(Incompatibility incompatibility) { watch(record(std::move(incompatibility))); }

    static void narrow(Terms& terms, std::size_t package, const CandidateSet& term) {
        if (const auto [at, added] = terms.emplace(package, term); !added) {
            at->second = at->second & term;
        }
    }

    void assign(std::size_t package, const CandidateSet& set, std::size_t cause) {
        trail_.push_back({package, allowed(package) & set, level_, cause});
        states_[package].assignments.push_back(trail_.size() - 1);
        states_[package].decided |= cause == nothing;
    }

    void backtrack(std::size_t level) {
        for (level_ = level; !trail_.empty() && trail_.back().level > level; trail_.pop_back()) {
            auto& state = states_[trail_.back().package];
            state.assignments.pop_back();
            state.decided &= trail_.back().cause != nothing;
            for (const auto index : trail_.back().dormant) {
                watch(index);
            }
        }
    }

    std::size_t next_package() const {
        std::size_t best = nothing;
        std::tuple<bool, int, int> best_key;
        for (std::size_t package = 0; package < states_.size(); ++package) {
            const auto& state = states_[package];
            if (state.decided || allowed(package).allows_absence()) {
                continue;
            }
            const std::tuple key(allowed(package).count() > 1, state.package->tier(), -state.urgency);
            if (best == nothing || key < best_key) {
                best = package;
                best_key = key;
            }
        }
        return best;
    }

    /// A candidate is decided only once its rules have been added and have not excluded it.
    void try_best_candidate(std::size_t package) {
        const auto candidate = states_[package].package->choose(allowed(package));
        if (states_[package].rules_by_candidate.try_emplace(candidate).second) {
            add_rules(package, candidate);
        } else {
            ++level_;
            assign(package, states_[package].package->only(candidate), nothing);
        }
        propagate(package);
    }

    void add_rules(std::size_t package, std::size_t candidate) {
        std::size_t winner = nothing;
        for (auto& rule : states_[package].package->rules(candidate)) {
            Terms terms{{package, rule.when}};
            if (rule.other != nullptr) {
                const auto other = id_of(*rule.other);
                narrow(terms, other, ~rule.allowed);
                if (states_[other].decided && !allowed(other).meets(rule.allowed)) {
                    winner = other;
                }
            }
            states_[package].rules_by_candidate[candidate].push_back(rules_.size());
            add({std::move(terms), rules_.size()});
            rules_.push_back({states_[package].package, std::move(rule)});
        }
        if (winner != nothing && ++states_[package].losses == losses_before_swap) {
            ++states_[package].urgency;
            --states_[winner].urgency;
            backtrack(trail_[states_[winner].assignments.back()].level - 1);
        }
    }

    void propagate(std::size_t changed) {
        for (std::set<std::size_t> queue{changed}; !queue.empty();) {
            const auto package = queue.extract(queue.begin()).value();
            const auto& watched = states_[package].incompatibilities;
            for (auto next = watched.begin(); next != watched.end();) {
                const auto seen = *next++;
                auto index = seen;
                const auto open = only_open_term(index);
                if (open == nothing) {
                    rest_if_harmless(index);
                    continue;
                }
                auto forced = open;
                if (open == states_.size()) {
                    std::tie(index, forced) = learn_from(index);
                    if (failure_ != nothing) {
                        return;
                    }
                    // The jump back may have undone what this package's other rules had derived.
                    queue.insert(package);
                }
                assign(forced, ~incompatibilities_[index].terms.at(forced), index);
                queue.insert(forced);
                next = watched.upper_bound(seen); // a jump back wakes dormant ones
            }
        }
    }

    void rest_if_harmless(std::size_t index) {
        const auto& terms = incompatibilities_[index].terms;
        auto since = nothing;
        steps_ += terms.size();
        for (const auto& [package, term] : terms) {
            const auto& assignments = states_[package].assignments;
            if (!assignments.empty() && !allowed(package).meets(term)) {
                since = std::min(since,
                                 *std::ranges::partition_point(assignments, [&, &set = term](std::size_t at) {
                                     return trail_[at].allowed.meets(set);
                                 }));
            }
        }
        if (since == nothing) {
            return;
        }
        steps_ += steps_to_rest * terms.size();
        trail_[since].dormant.push_back(index);
        for (const auto& [package, term] : terms) {
            states_[package].incompatibilities.erase(index);
        }
    }

    /// The one term that does not hold yet; `states_.size()` when all hold; otherwise `nothing`.
    std::size_t only_open_term(std::size_t index) {
        std::size_t open = states_.size();
        for (const auto& [package, term] : incompatibilities_[index].terms) {
            ++steps_;
            if (allowed(package).within(term)) {
                continue;
            }
            if (open != states_.size() || !allowed(package).meets(term)) {
                return nothing;
            }
            open = package;
        }
        return open;
    }

    /// The assignment from which on a term has held.
    std::size_t satisfier(std::size_t package, const CandidateSet& term) const {
        return *std::ranges::partition_point(
            states_[package].assignments, [&](std::size_t at) { return !trail_[at].allowed.within(term); });
    }

    /// Jumps back to where the returned incompatibility has one open term, of the returned package.
    std::pair<std::size_t, std::size_t> learn_from(std::size_t conflict) {
        for (auto index = conflict;;) {
            std::set<std::size_t, std::greater<>> satisfiers;
            for (const auto& [package, term] : incompatibilities_[index].terms) {
                satisfiers.insert(satisfier(package, term));
            }
            if (satisfiers.empty()) {
                return {failure_ = index, nothing};
            }

            const auto& last = trail_[*satisfiers.begin()];
            const auto previous_level =
                satisfiers.size() > 1 ? trail_[*std::next(satisfiers.begin())].level : 0;
            if (previous_level < last.level) {
                if (index != conflict) {
                    watch(index);
                }
                const auto package = last.package;
                backtrack(previous_level);
                return {index, package};
            }
            auto terms = incompatibilities_[index].terms;
            for (const auto& [package, term] : incompatibilities_[last.cause].terms) {
                if (package == last.package) {
                    terms[package] = terms[package] | term;
                } else {
                    narrow(terms, package, term);
                }
            }
            index = record({std::move(terms), nothing, {index, last.cause}});
        }
    }

    Outcome solution() const {
        Outcome outcome{true, {}, {}};
        for (const auto& assignment : trail_) {
            if (assignment.cause != nothing) {
                continue;
            }
            const auto& state = states_[assignment.package];
            const auto candidate = assignment.allowed.members().front();
            outcome.chosen.emplace_back(state.package, candidate);
            for (const auto rule : state.rules_by_candidate.at(candidate)) {
                outcome.rules.push_back(rules_[rule]);
            }
        }
        return outcome;
    }

    Outcome refutation() const {
        std::set<std::size_t> seen{nothing};
        std::set<std::size_t> used;
        for (std::vector<std::size_t> stack{failure_}; !stack.empty();) {
            const auto index = stack.back();
            stack.pop_back();
            if (!seen.insert(index).second) {
                continue;
            }
            const auto& incompatibility = incompatibilities_[index];
            if (incompatibility.rule != nothing) {
                used.insert(incompatibility.rule);
            }
            stack.insert(stack.end(), {incompatibility.parents.first, incompatibility.parents.second});
        }
        Outcome outcome;
        for (const auto rule : used) {
            outcome.rules.push_back(rules_[rule]);
        }
        return outcome;
    }

    std::unordered_map<Package*, std::size_t> ids_;
    std::vector<State> states_;
    std::vector<OwnedRule> rules_;
    std::vector<Incompatibility> incompatibilities_;
    std::vector<Assignment> trail_;
    std::size_t level_ = 0;
    std::size_t steps_ = 0;
    std::size_t failure_ = nothing;
};

} // namespace

Outcome solve(Package& root, std::size_t max_steps) {
    return Solver().run(root, max_steps);
}

} // namespace gpuenv::resolve
