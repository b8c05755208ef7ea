// What can be done with a prefix alone, without its recipe or any source of packages.
#pragma once

#include "certify/certificate.hpp"
#include "prefix/record.hpp"
#include "sandbox/sandbox.hpp"

namespace gpuenv::driver {

/// Where the recipe's `check.run` commands run. It need not exist any more.
fs::path recipe_folder(const fs::path& prefix, const prefix::Record& record);

common::Activation activation_of(const fs::path& prefix, const prefix::Record& record);

/// A sandbox in which the prefix is active, as after `. bin/activate`.
sandbox::Request sandbox_for(const fs::path& prefix, const prefix::Record& record, const fs::path& folder,
                             const Variables& caller);

/// What runs the prefix's probe in the caller's own environment, where a host's CUDA can interfere.
Launch probe_of(const fs::path& prefix, std::optional<certify::Level> level, const Strings& more,
                const Variables& caller);

/// Refuses a prefix of the other architecture, unless the kernel can start its programs.
void require_runnable(const fs::path& prefix);

} // namespace gpuenv::driver
