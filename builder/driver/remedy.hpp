#pragma once

#include "certify/certificate.hpp"
#include "doctor/diagnose.hpp"
#include "driver/supplies.hpp"
#include "project/draft.hpp"

namespace gpuenv::driver {

// What `doctor` does beyond reading.

/// Imports the environment's packages, and runs their GPU checks where there is a GPU.
certify::Certificate probe_installed(const doctor::Installed& installed, const fs::path& probe,
                                     const Variables& caller);

/// The packages that the user asked for, as near their installed releases as will resolve.
project::Draft nearest_recipe(const doctor::Installed& installed, const doctor::Diagnosis& diagnosis,
                              const Settings& settings, Progress& progress);

} // namespace gpuenv::driver
