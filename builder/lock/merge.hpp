// What git leaves of a lock that two branches have changed.
#pragma once

#include "lock/lock.hpp"

namespace gpuenv::lock {

/// The two texts between which its conflict markers choose; nothing without markers.
std::optional<std::pair<std::string, std::string>> sides_of(std::string_view text);

/// A torn lock with the pins and repairs of both. Of two releases of a package, it has the newer.
Lock unite(Lock ours, const Lock& theirs);

} // namespace gpuenv::lock
