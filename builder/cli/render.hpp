#pragma once

#include "certify/certificate.hpp"
#include "cli/command.hpp"
#include "driver/passes.hpp"

#include <nlohmann/json_fwd.hpp>

namespace gpuenv::cli {

/// "55 packages, Python 3.11.9, CUDA 12.2"
std::string describe_contents(const lock::Lock& lock);
void add_lock_fields(const lock::Lock& lock, nlohmann::ordered_json& json);

/// A version is empty where the package is absent.
struct Change {
    lock::PinName package;
    std::string from;
    std::string to;
};
std::vector<Change> changes_between(const lock::Lock& before, const lock::Lock& after);
/// One line for each pin that was added, removed or moved.
std::string describe_changes(const std::vector<Change>& changes);
void add_change_fields(const std::vector<Change>& changes, nlohmann::ordered_json& json);

/// What an environment holds and what it runs on.
Report settled_report(const driver::Settled& settled);

/// For a command whose whole answer is a text.
Report text_report(const std::string& text);

/// The host's GPUs, a row for each check, and the verdict.
std::string certificate_table(const certify::Certificate& certificate);

/// For a build that passed: the level, what was checked, and what was not.
std::string certificate_summary(const std::optional<certify::Certificate>& certificate,
                                const std::string& stopped_because);

void add_certificate_fields(const std::optional<certify::Certificate>& certificate,
                            nlohmann::ordered_json& json);

} // namespace gpuenv::cli
