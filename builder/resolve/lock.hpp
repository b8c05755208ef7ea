#pragma once

#include "recipe/target.hpp"
#include "sources/source.hpp"
#include "support/timestamp.hpp"

namespace gpuenv::resolve {

/// One archive of an environment, and why it is there.
struct Pin {
    sources::Artifact artifact;
    /// The index gave no SHA-256, so the lock's is that of our own first download.
    bool digest_computed = false;
    /// Sentences that begin with who wants it: "recipe asks for torch", "torch needs sympy".
    Strings because = {};
    Strings stands_in_for = {};
    Strings provides = {}; ///< NVIDIA libraries, by their names in recipes/
    Dotted cuda = {};      ///< the CUDA that it belongs to or was built for, where known
    /// For a source package: the environment of its build system, and that of its compilers.
    std::vector<Pin> built_with = {};
    std::vector<Pin> compiled_with = {};

    /// "torch 2.5.1"
    std::string title() const { return artifact.name + " " + artifact.version; }
    Strings wanted_by() const;
    bool is_direct() const { return has(wanted_by(), "recipe"); }
};

/// The image that a recipe's image is built on.
struct BasePin {
    std::string reference; ///< as the recipe has it
    Sha256 digest;
    Dotted glibc;
};

/// docs/formats.md describes the file.
struct Lock {
    Sha256 recipe_digest;
    recipe::Target target;
    /// Set when the pins were found as of a date that the recipe does not state.
    std::optional<Timestamp> repaired_as_of = {};
    std::vector<Pin> pins = {}; ///< sorted by name
    std::optional<BasePin> base = {};

    const Pin* find(sources::Ecosystem ecosystem, std::string_view name) const;
    /// The interpreter's series, such as "3.11"; empty without one.
    std::string python() const;
    /// The newest CUDA that any pin belongs to; empty for an environment without CUDA.
    Dotted cuda() const;
    /// The shortest way from the recipe to a package, as `because` sentences.
    Strings chain_to(const Pin& pin) const;
};

/// Every archive must have its SHA-256.
std::string to_text(const Lock& lock);
Lock parse_lock(std::string_view text, const std::string& file);

} // namespace gpuenv::resolve
