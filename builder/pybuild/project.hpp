#pragma once

#include "pybuild/tree.hpp"
#include "sources/pypi/metadata.hpp"

namespace gpuenv::pybuild {

/// What a source package says of itself, read without running anything.
struct Project {
    std::vector<pypi::Requirement> build_requirements;
    std::string backend;
    Strings backend_path;
    /// The top-level modules that its setup.py imports, and whether it does so only inside `try`.
    std::map<std::string, bool> setup_imports;
    bool may_compile = false;
    /// From PKG-INFO or pyproject.toml. The built wheel has the last word.
    std::optional<pypi::Metadata> metadata;
};

Project read_project(const Tree& tree);

} // namespace gpuenv::pybuild
