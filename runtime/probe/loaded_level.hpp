#pragma once

#include "probe/runner.hpp"

namespace gpuenv::probe {

/// Adds every check that needs no GPU to the certificate.
void check_loaded_level(const Plan& plan, Runner& runner, Certificate& certificate);

} // namespace gpuenv::probe
