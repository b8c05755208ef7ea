#pragma once

#include "link/link.hpp"
#include "prefix/item.hpp"

namespace gpuenv::certify {

/// Adds bin/gpuenv-probe, a copy of `probe` that finds libraries as the interpreter does, and its
/// plan. Returns a warning when the probe could not start on every host of the target.
std::optional<Finding> add_probe(const fs::path& probe, const link::Environment& environment,
                                 const link::Linked& linked, const recipe::Recipe& recipe,
                                 std::vector<prefix::Item>& items);

} // namespace gpuenv::certify
