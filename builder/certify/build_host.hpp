// An environment is often built on one machine for another. What fails only because the build host is
// not one of the target's says nothing against the environment.
#pragma once

#include "certify/certificate.hpp"
#include "link/verdict.hpp"

namespace gpuenv::certify {

/// How this host's glibc falls short of the target's; nothing when it does not. `seen` is the one
/// that the probe ran with, if it has told.
std::optional<std::string> foreign_glibc(const recipe::Target& target, const Dotted& seen);

/// How this host's driver or GPUs differ from those that the environment is for, when that accounts for
/// every failure in a certificate that reached level `loaded`.
std::optional<std::string> foreign_gpu(const Certificate& certificate, const recipe::Target& target,
                                       const link::Support& support);

} // namespace gpuenv::certify
