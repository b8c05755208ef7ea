#pragma once

#include "link/survey.hpp"

namespace gpuenv::link {

/// What an environment can run on.
struct Support {
    Dotted driver;                             ///< the oldest; empty for an environment without CUDA
    std::optional<std::vector<unsigned>> gpus; ///< architectures; absent when it has no GPU code
};

/// The outcome of the `linked` checks.
struct Verdict {
    std::vector<Finding> findings;
    /// What the solver should know: providers to add, and the releases behind each error.
    resolve::Lessons lessons;
    Support support;

    bool passed() const {
        return std::ranges::find(findings, Severity::error, &Finding::severity) == findings.end();
    }
    /// Adds a finding whose message begins with the package's title. An error also rules the release out.
    void report(const Package& package, Finding finding, const Package* partner = nullptr);
    /// Notes a library that the package lacks, which is an error unless a provider is then added.
    void require(const Package& package, const resolve::Need& need, const Node* user);
};

// The checks. Each has a file of its own.

/// Libraries that are needed, opened or named, and that the environment lacks.
void check_needs(const Survey& survey, Verdict& verdict);
/// Undefined symbols, symbol versions, false links and two libraries with one soname.
void check_symbols(Survey& survey, Verdict& verdict);
/// Kernels and CUDA releases against the target's GPUs and driver, and known faults.
void check_gpus(const Survey& survey, const recipe::Recipe& recipe, Verdict& verdict);
/// Files that two packages own, copies of the driver, and executable stacks.
void check_files(const Survey& survey, const Strings& folders, Verdict& verdict);

} // namespace gpuenv::link
