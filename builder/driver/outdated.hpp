#pragma once

#include "driver/passes.hpp"

namespace gpuenv::driver {

struct Outdated {
    sources::Artifact locked;
    std::string newest;
    std::string reachable; ///< what upgrading everything would give; empty if the package would go
    Strings held_by;       ///< empty when only the lock holds it
};

/// The Python packages that have a newer final release. Only metadata is fetched, and nothing is written.
std::vector<Outdated> outdated(Supplies& supplies, const recipe::Recipe& recipe);

} // namespace gpuenv::driver
