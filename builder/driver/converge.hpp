// The one way back. The passes run in order, and one that learns something ends the round with a lesson. The
// lesson changes the course, and the passes run again.
#pragma once

#include "driver/passes.hpp"

namespace gpuenv::driver {

class Trial;

/// Runs the passes until the environment links, and passes the trial if there is one. The lock's file is not
/// touched.
Settled converge(Supplies& supplies, Course course, Trial* trial = nullptr);

} // namespace gpuenv::driver
