#pragma once

#include "driver/source_builds.hpp"

namespace gpuenv::driver {

/// Whether `prefix` holds what building the recipe with its present lock and sources would give.
bool is_current(const recipe::Recipe& recipe, const fs::path& prefix, const Variables& caller);

/// Notes in a new prefix what the wheels of the lock's local folders were made from.
void note_sources(const SourceBuilds& builds, const resolve::Lock& lock, const fs::path& prefix);

} // namespace gpuenv::driver
