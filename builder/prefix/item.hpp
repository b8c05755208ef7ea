#pragma once

#include "link/environment.hpp"

namespace gpuenv::prefix {

/// One file or link of a prefix, with all that is needed to write it.
struct Item {
    std::string path;
    const link::Package* package = nullptr; ///< null for gpuenv's own files
    const link::Node* node = nullptr;       ///< null for a generated file
    std::string bytes = {};                 ///< of a generated file
    bool executable = false;
    std::optional<elf::RunPath> run_path = {}; ///< to be given to a generated program

    bool is_link() const { return node != nullptr && !node->link.empty(); }
    /// Whether the prefix can use the store's file as it is.
    bool is_shared() const {
        return node != nullptr && !is_link() &&
               node->placement->rewrite == sources::Placement::Rewrite::none &&
               (node->facts == nullptr || node->run_path == node->facts->run_path);
    }
};

/// Where a prefix will be used, which scripts and conda's placeholders must name.
struct Location {
    std::string root;
    std::string python; ///< "3.11"; empty without an interpreter

    std::string interpreter() const { return root + "/bin/python" + python; }
};

/// gpuenv's own folder in a prefix.
constexpr std::string_view own_folder = ".gpuenv";

} // namespace gpuenv::prefix
