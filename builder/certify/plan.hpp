#pragma once

#include "link/link.hpp"
#include "prefix/item.hpp"

namespace gpuenv::certify {

/// Whether anything in the environment would use a GPU.
bool uses_cuda(const link::Environment& environment, const link::Linked& linked);

/// What the probe is to check, as docs/probe.md describes it.
std::string plan_text(const link::Environment& environment, const link::Linked& linked,
                      const recipe::Setup& setup);

/// Adds bin/gpuenv-probe, a copy of `probe` that finds libraries as the interpreter does, and its
/// plan. Returns a warning when the probe could not start on every host of the target.
std::optional<Finding> add_probe(const fs::path& probe, const link::Environment& environment,
                                 const link::Linked& linked, const recipe::Setup& setup,
                                 std::vector<prefix::Item>& items);

/// The same from the earlier plan, where only the packages of plain Python that are new have been read.
std::string plan_with_additions(const std::string& earlier, const link::Environment& environment);

/// Whether it makes the packages that import it worth importing in both orders with others.
bool is_large_dependency(const link::Package& package);

} // namespace gpuenv::certify
