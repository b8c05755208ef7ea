#pragma once

#include "probe/runner.hpp"

namespace gpuenv::probe {

/// Adds every check that needs no GPU to the certificate, or `only` the one of that name.
void check_loaded_level(const Plan& plan, const Options& options, Runner& runner, Certificate& certificate);

/// Adds the checks of `gpus`, which are indices into the certificate's host, whose driver has started. With
/// `may_yield`, a GPU that fills up meanwhile is given up and does not fail; the result is then false.
bool check_gpu_level(const Plan& plan, const std::vector<std::size_t>& gpus, bool may_yield, Runner& runner,
                     Certificate& certificate);

/// Lists those checks as not run, with the reason.
void skip_gpu_level(const Plan& plan, const Runner& runner, const std::string& reason,
                    Certificate& certificate);

} // namespace gpuenv::probe
