#pragma once

#include "resolve/explain.hpp"
#include "resolve/problem.hpp"

#include <variant>

namespace gpuenv::resolve {

struct Resolution {
    Lock lock; ///< sizes and digests that an index does not give are still missing
    std::vector<Finding> findings = {};
};

using Answer = std::variant<Resolution, Refusal>;

/// Chooses the interpreter, stand-ins and builds' variant, and solves. Only metadata is fetched.
Answer resolve(const Catalog& catalog, const Problem& problem);

} // namespace gpuenv::resolve
