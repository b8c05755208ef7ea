#pragma once

#include "resolve/resolver.hpp"

namespace gpuenv::resolve {

/// The refusal as an error whose hint offers the nearest changes to the recipe that resolve. Each
/// has been tried, by loosening one line that takes part and solving again.
Error refuse(const Catalog& catalog, const Problem& problem, Refusal refusal);

} // namespace gpuenv::resolve
