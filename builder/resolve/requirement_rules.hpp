#pragma once

#include "resolve/universe.hpp"

namespace gpuenv::resolve {

/// The rules by which `when` of `owner` needs a requirement; `verb` is "needs" or "asks for".
std::vector<Rule> requirement_rules(Universe& universe, Package& owner, const CandidateSet& when,
                                    Relation relation, const pypi::Requirement& requirement);

/// The oldest of an NVIDIA wheel's builds that a requirement on it admits.
const recipe::Build* oldest_build(const recipe::Cuda& cuda, const pypi::Requirement& requirement);

} // namespace gpuenv::resolve
