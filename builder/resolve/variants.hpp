// A family has builds for other CUDAs on an index of its own. These choose which of them to ask for.
#pragma once

#include "resolve/explain.hpp"
#include "resolve/problem.hpp"

namespace gpuenv::resolve {

/// The label of the builds that the recipe's pins call for; empty when it names no CUDA, or the family has
/// never been built for it.
std::string wanted_variant(const Catalog& catalog, const Problem& problem, const Strings& troubled);

/// The label of another build of a release that may run on the target; empty when there is none.
std::string variant_for_target(const recipe::PackageFacts& facts, const recipe::Spec& spec,
                               const recipe::Cuda& cuda);

/// A mirror at the wrong address looks like an index that lacks the build, so an empty one is named.
void tell_of_variant(const Catalog& catalog, const std::string& variant, Refusal& refusal);

} // namespace gpuenv::resolve
