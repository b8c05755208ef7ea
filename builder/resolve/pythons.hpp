// Which interpreters are worth a solve, and in which order.
#pragma once

#include "resolve/problem.hpp"

namespace gpuenv::resolve {

/// The newest release of each series that the recipe allows: an earlier pin first, and then the newest.
Strings python_choices(const Catalog& catalog, const Problem& problem);

/// The series that the recipe prefers, or else that of its date; nothing when it leans to none.
std::optional<Dotted> favourite_python(const Catalog& catalog, const recipe::Leaning& leaning);

/// A wheel for every Python, or a source archive, says nothing of the Pythons that came out after it. This is
/// the series that was out when the oldest such package of the recipe's was.
std::optional<Dotted> own_time_python(const Catalog& catalog, const Lock& lock);

} // namespace gpuenv::resolve
