#pragma once

#include "resolve/solver.hpp"

namespace gpuenv::resolve {

/// Why a problem has no solution.
struct Refusal {
    Finding finding;
    Strings places = {};          ///< the recipe's lines that take part
    std::vector<Code> codes = {}; ///< of every rule that takes part
    Strings missing = {};         ///< dependencies that nothing can provide
    Strings packages = {};
    Strings asked = {}; ///< what the recipe asks for that takes part
    Strings lines = {}; ///< of the explanation
    bool blames_python = false;
};

/// Tells the rules of a failed solve as one fact a line, from the recipe down each chain of
/// dependencies. That reads better than the order in which the solver combined them.
Refusal explain(const Package& root, const std::vector<OwnedRule>& rules);

} // namespace gpuenv::resolve
