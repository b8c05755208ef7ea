// A recipe that worked once breaks when a package that it does not pin moves on. The releases of the
// day of its newest pin are the ones that its author most likely had.
#pragma once

#include "driver/workspace.hpp"

namespace gpuenv::driver {

/// The end of the day on which the newest release that the recipe pins with `==` came out. Nothing
/// when it pins none, or when their indexes give no times.
std::optional<Timestamp> newest_pin_day(const Workspace& workspace, const resolve::Lock& lock);

/// "numpy 2.1.0 -> 1.26.4" for each package that moved, came or went.
Strings moved_pins(const resolve::Lock& before, const resolve::Lock& after);

} // namespace gpuenv::driver
