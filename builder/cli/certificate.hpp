#pragma once

#include "certify/certificate.hpp"

#include <nlohmann/json_fwd.hpp>

namespace gpuenv::cli {

/// The host's GPUs, a row for each check, and the verdict.
std::string certificate_table(const certify::Certificate& certificate);

/// For a build that passed: the level, what was checked, and what was not.
std::string certificate_summary(const std::optional<certify::Certificate>& certificate,
                                const std::string& stopped_because);

void add_certificate_fields(const std::optional<certify::Certificate>& certificate,
                            nlohmann::ordered_json& json);

} // namespace gpuenv::cli
