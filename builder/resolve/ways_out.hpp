#pragma once

#include "resolve/resolver.hpp"

namespace gpuenv::resolve {

/// Solves and inspects until the result links; throws when none does.
using Prove = std::function<Lock(const Problem&)>;

/// The refusal as an error whose hint offers the nearest changes to the recipe that resolve. Each
/// has been tried, by loosening one line that takes part and solving again.
/// Another release of a package whose binaries were at fault is offered only after `prove` has passed it.
Error refuse(const Catalog& catalog, const Problem& problem, Refusal refusal, const Prove& prove);

} // namespace gpuenv::resolve
