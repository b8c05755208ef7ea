#pragma once

#include "link/link.hpp"

namespace gpuenv::certify {

/// Whether anything in the environment would use a GPU.
bool uses_cuda(const link::Environment& environment, const link::Linked& linked);

/// What the probe is to check, as docs/probe.md describes it.
std::string plan_text(const link::Environment& environment, const link::Linked& linked,
                      const recipe::Recipe& recipe);

} // namespace gpuenv::certify
