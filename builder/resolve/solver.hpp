// PubGrub. Every rule is kept as an incompatibility: terms that cannot all hold. The solver
// alternates between deriving what those force and deciding one package. When all the terms of one
// hold, it is resolved against the causes of its terms into a new incompatibility, which says how
// far back to jump and keeps that dead end from being entered again. Deriving the empty one proves
// that there is no solution, and the rules that it came from are the explanation.
#pragma once

#include "resolve/package.hpp"

namespace gpuenv::resolve {

struct OwnedRule {
    Package* owner;
    Rule rule;
};

struct Outcome {
    bool solved = false;
    /// When solved: each package with its candidate, in the order decided.
    std::vector<std::pair<Package*, std::size_t>> chosen;
    /// When solved, the rules of the chosen candidates; otherwise those that cannot hold together.
    std::vector<OwnedRule> rules;
};

/// `root` has one candidate, whose rules are the request. Throws after `max_steps` looks at a term, which
/// unlike a count of decisions bounds the time.
Outcome solve(Package& root, std::size_t max_steps = 200'000'000);

} // namespace gpuenv::resolve
