// Environments that are asked for on a command line or inside a script, and kept in the cache.
#pragma once

#include "recipe/knowledge_reader.hpp"
#include "recipe/recipe.hpp"

namespace gpuenv::project {

/// What a script declares in its `# /// script` block (PEP 723); nothing without one.
std::optional<recipe::Recipe> from_script(const fs::path& script, const recipe::LazyKnowledge& knowledge,
                                          const Variables& caller);

/// Whether a folder says what it needs, and does not merely hold code.
bool declares_packages(const fs::path& folder);

void add_for_one_run(const Strings& packages, recipe::Recipe& recipe);

/// Moves the lock and the prefix of a selected recipe into the cache. Its own lock gives the first pins.
void move_to_cache(const fs::path& cache, recipe::Recipe& recipe);

} // namespace gpuenv::project
