// An image cannot keep what Python compiles, so it ships bytecode. That is checked against a hash of
// its source and not a time, and cached in CACHE/bytecode/v1 by the digest of its group's sources.
#pragma once

#include "image/entry.hpp"
#include "support/progress.hpp"

#include <functional>

namespace gpuenv::image {

struct Compiler {
    std::string series;   ///< "3.11"
    std::string identity; ///< of the interpreter's archive
    /// Makes an interpreter, and gives the command that runs it on this machine. Called at most once, and
    /// only when needed.
    std::function<Strings()> interpreter;
};

/// For each group, the entries under `__pycache__` for its Python sources.
std::vector<std::vector<Entry>> compile_groups(const std::vector<const std::vector<Entry>*>& groups,
                                               const Compiler& compiler, const fs::path& cache,
                                               Progress& progress);

} // namespace gpuenv::image
