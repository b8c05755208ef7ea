#include "resolve/solver.hpp"
#include "support/catch.hpp"

#include <deque>
#include <random>

namespace gpuenv::resolve {
namespace {

/// Candidate 0 is the most wanted.
class Listed final : public Package {
public:
    Listed(std::size_t index, std::size_t size, int tier) : index(index), asked_(size), tier_(tier) {}

    std::string name() const override { return std::to_string(index); }
    std::size_t size() const override { return asked_.size(); }
    int tier() const override { return tier_; }
    std::size_t choose(const CandidateSet& allowed) override { return allowed.members().at(0); }

    std::vector<Rule> rules(std::size_t candidate) override {
        REQUIRE(++asked_.at(candidate) == 1);
        auto found = all_rules;
        std::erase_if(found, [&](const Rule& rule) { return !rule.when.contains(candidate); });
        return found;
    }

    std::size_t index;
    std::vector<Rule> all_rules;

private:
    std::vector<int> asked_;
    int tier_;
};

/// For each package its candidate, or its size when it is not installed.
using Choice = std::vector<std::size_t>;

std::size_t index_of(const Package* package) {
    return static_cast<const Listed*>(package)->index;
}

/// Only rules among the packages that `choice` has reached are judged.
bool obeys(const Choice& choice, const std::vector<OwnedRule>& rules) {
    return std::ranges::all_of(rules, [&](const OwnedRule& owned) {
        const auto& [owner, rule] = owned;
        if (index_of(owner) >= choice.size() || !rule.when.contains(choice[index_of(owner)])) {
            return true;
        }
        return rule.other != nullptr &&
               (index_of(rule.other) >= choice.size() || rule.allowed.contains(choice[index_of(rule.other)]));
    });
}

class Problem {
public:
    Problem() { add(1); }

    Listed& root() { return packages_.front(); }
    Listed& add(std::size_t size, int tier = 0) {
        return packages_.emplace_back(packages_.size(), size, tier);
    }

    void fill_at_random(unsigned seed) {
        std::mt19937 random(seed);
        const auto below = [&](std::size_t limit) { return random() % limit; };
        const auto some_of = [&](const Listed& package, unsigned percent) {
            return package.where([&](std::size_t) { return below(100) < percent; });
        };
        // Every so often the first has more candidates than one word of a set holds.
        add(seed % 16 == 0 ? 62 + below(5) : 1 + below(9));
        for (auto count = 1 + below(5); count > 0; --count) {
            add(below(25) == 0 ? 0 : 1 + below(8), static_cast<int>(below(2)));
        }
        for (auto& package : packages_) {
            const bool is_root = package.index == 0;
            for (auto count = is_root ? 1 + below(3) : below(2 * package.size() + 1); count > 0; --count) {
                auto& other = packages_[1 + below(packages_.size() - 1)];
                Rule rule{package.only(below(package.size())) | some_of(package, 30 * below(3)), {}};
                if (is_root || below(10) != 0) {
                    rule.other = &other;
                    rule.allowed = some_of(other, is_root ? 90 : 60);
                    if (below(4) == 0) {
                        rule.allowed = rule.allowed.or_absent();
                    }
                }
                package.all_rules.push_back(rule);
            }
        }
    }

    std::vector<OwnedRule> rules() {
        std::vector<OwnedRule> all;
        for (auto& package : packages_) {
            for (const auto& rule : package.all_rules) {
                all.push_back({&package, rule});
            }
        }
        return all;
    }

    /// Tries every way to complete `choice`.
    bool satisfiable(const std::vector<OwnedRule>& rules, Choice choice = {0}) const {
        if (!obeys(choice, rules)) {
            return false;
        }
        if (choice.size() == packages_.size()) {
            return true;
        }
        const auto absent = packages_[choice.size()].size();
        for (choice.push_back(0); choice.back() <= absent; ++choice.back()) {
            if (satisfiable(rules, choice)) {
                return true;
            }
        }
        return false;
    }

    Choice choice_of(const Outcome& outcome) const {
        Choice choice;
        for (const auto& package : packages_) {
            choice.push_back(package.size());
        }
        for (const auto& [package, candidate] : outcome.chosen) {
            REQUIRE(std::exchange(choice[index_of(package)], candidate) == package->size());
        }
        return choice;
    }

private:
    std::deque<Listed> packages_;
};

CandidateSet any_of(const Listed& package) {
    return package.where([](std::size_t) { return true; });
}

void needs(Listed& package, const CandidateSet& when, Listed& other, const CandidateSet& allowed) {
    package.all_rules.push_back({when, {}, &other, allowed});
}

bool is_needed(const Package* package, const Outcome& outcome) {
    return index_of(package) == 0 || std::ranges::any_of(outcome.rules, [&](const OwnedRule& owned) {
               return owned.rule.other == package && !owned.rule.allowed.allows_absence();
           });
}

} // namespace

TEST_CASE("the solver agrees with exhaustive search on random problems") {
    constexpr unsigned problems = 3000;
    unsigned solved = 0;
    for (unsigned seed = 0; seed < problems; ++seed) {
        CAPTURE(seed);
        Problem problem;
        problem.fill_at_random(seed);
        const auto outcome = solve(problem.root());
        REQUIRE(outcome.solved == problem.satisfiable(problem.rules()));
        if (!outcome.solved) {
            REQUIRE_FALSE(problem.satisfiable(outcome.rules));
            continue;
        }
        ++solved;
        const auto choice = problem.choice_of(outcome);
        REQUIRE(choice.front() == 0);
        REQUIRE(obeys(choice, problem.rules()));
        for (const auto& [package, candidate] : outcome.chosen) {
            REQUIRE(is_needed(package, outcome));
        }
    }
    // Both answers must be common for the comparison to mean anything.
    CHECK(solved > problems / 5);
    CHECK(solved < problems * 4 / 5);
}

TEST_CASE("a package that keeps losing to an earlier choice is decided first instead") {
    Problem problem;
    auto& library = problem.add(2);
    auto& application = problem.add(20);
    needs(problem.root(), any_of(problem.root()), library, any_of(library));
    needs(problem.root(), any_of(problem.root()), application, any_of(application));
    for (std::size_t release = 0; release + 1 < application.size(); ++release) {
        needs(application, application.only(release), library, library.only(1));
    }
    CHECK(problem.choice_of(solve(problem.root())) == Choice{0, 1, 0});
}

TEST_CASE("a constraint narrows a package without installing it") {
    Problem problem;
    auto& wanted = problem.add(3);
    auto& unwanted = problem.add(3);
    needs(problem.root(), any_of(problem.root()), wanted, any_of(wanted));
    needs(problem.root(), any_of(problem.root()), wanted, (~wanted.only(0)).or_absent());
    needs(problem.root(), any_of(problem.root()), unwanted, unwanted.only(1).or_absent());
    CHECK(problem.choice_of(solve(problem.root())) == Choice{0, 1, unwanted.size()});
}

TEST_CASE("a refutation leaves out the rules that play no part") {
    Problem problem;
    auto& bystander = problem.add(1);
    auto& rejected = problem.add(1);
    needs(problem.root(), any_of(problem.root()), bystander, any_of(bystander));
    needs(problem.root(), any_of(problem.root()), rejected, any_of(rejected));
    rejected.all_rules.push_back({any_of(rejected), {}});
    const auto outcome = solve(problem.root());
    REQUIRE(outcome.rules.size() == 2);
    CHECK(outcome.rules[0].rule.other == &rejected);
    CHECK(outcome.rules[1].owner == &rejected);
}

TEST_CASE("the solver gives up at its limit of steps") {
    Problem problem;
    auto& package = problem.add(50);
    needs(problem.root(), any_of(problem.root()), package, any_of(package));
    for (std::size_t release = 0; release < package.size(); ++release) {
        package.all_rules.push_back({package.only(release), {}});
    }
    CHECK(error_code_of([&] { solve(problem.root(), 10); }) == Code::too_complex);
}

} // namespace gpuenv::resolve
