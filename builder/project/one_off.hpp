// Environments that are asked for on a command line or inside a script, and kept in the cache.
#pragma once

#include "project/imports.hpp"

namespace gpuenv::project {

/// What a script declares in its `# /// script` block (PEP 723); nothing without one.
std::optional<recipe::Recipe> from_script(const fs::path& script, const recipe::LazyKnowledge& knowledge,
                                          const Variables& caller);

/// The current folder's recipe, if the folder says what it needs and does not merely hold code; else a blank
/// one.
recipe::Recipe project_here(const recipe::LazyKnowledge& knowledge, const LazyCatalog& catalog,
                            const Variables& caller);

void add_for_one_run(const Strings& packages, recipe::Recipe& recipe);

/// Moves the lock and the prefix of a selected recipe into the cache. Its own lock gives the first pins.
void move_to_cache(const fs::path& cache, recipe::Recipe& recipe);

} // namespace gpuenv::project
