#pragma once

#include "binary/coverage.hpp"
#include "link/survey.hpp"
#include "recipe/recipe.hpp"

namespace gpuenv::link {

/// What an environment can run on.
struct Support {
    Dotted driver; ///< the oldest; empty for an environment without CUDA
    /// The worst fit among its packages for each architecture; empty when it has no GPU code.
    std::map<unsigned, binary::Fit> gpus;
    Dotted jit_driver; ///< the oldest that compiles the PTX for those that fit by it; empty when unknown

    /// The architectures that fit in one of these ways.
    std::vector<unsigned> fitting(std::initializer_list<binary::Fit> fits) const;
};

/// The outcome of the `linked` checks.
struct Verdict {
    std::vector<Charge> charges;
    /// What the solver should know: providers to add, and the releases behind each error.
    lock::Lessons lessons;
    Support support;

    /// The gravest first, down to `least`.
    std::vector<Finding> findings(Severity least = Severity::note) const;
    bool passed() const { return findings(Severity::error).empty(); }
    /// Adds a finding whose message begins with the package's title. An error also rules the release out.
    void report(const Package& package, Finding finding, const Package* partner = nullptr);
    /// Notes a library that the package lacks. The finding stands unless a provider is then added.
    void require(const Package& package, const lock::Need& need, const Node* user,
                 Severity severity = Severity::error);
};

// The checks. Each has a file of its own.

/// Libraries that are needed, opened or named, and that the environment lacks.
void check_needs(const Survey& survey, Verdict& verdict);
/// With a `cuda` in the recipe: the libraries of it that packages open from Python.
void check_python(const Environment& environment, const Dotted& asked, Verdict& verdict);
/// Missing variants, undefined symbols, symbol versions, false links and two libraries with one soname.
void check_symbols(Survey& survey, Verdict& verdict);
/// Kernels and CUDA releases against the target's GPUs and driver, and known faults.
void check_gpus(const Survey& survey, const recipe::CudaChoice& choice, Verdict& verdict);
/// Binaries for another platform, or for a newer macOS than the target's.
void check_platform(const Environment& environment, Verdict& verdict);

/// Files that two packages own, copies of the driver, and executable stacks.
void check_files(const Survey& survey, const Strings& folders, Verdict& verdict);

} // namespace gpuenv::link
