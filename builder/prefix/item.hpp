#pragma once

#include "common/inventory.hpp"
#include "common/relocate.hpp"
#include "link/environment.hpp"

namespace gpuenv::prefix {

/// One file or link of a prefix, with all that is needed to write it.
struct Item {
    std::string path;
    const link::Package* package = nullptr; ///< null for gpuenv's own files
    const link::Node* node = nullptr;       ///< null for a generated file
    std::string bytes = {};                 ///< of a generated file
    bool executable = false;
    std::optional<binary::RunPath> run_path = {}; ///< to be given to a generated program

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
    enum class Use { here, image, pack };

    std::string root;
    std::string python; ///< "3.11"; empty without an interpreter
    Use use = Use::here;
    bool spare = false;
    platform::Platform platform = platform::native;

    sources::Scheme scheme() const { return {python, platform}; }
    std::string interpreter() const { return root + "/" + scheme().interpreter(); }
    relocate::Mobility mobility() const {
        return use == Use::image ? relocate::Mobility::fixed : relocate::Mobility::movable;
    }
    /// A pack keeps conda's placeholders, which have room for a longer root than its own.
    bool rewrites(const sources::Placement& placement) const {
        using Rewrite = sources::Placement::Rewrite;
        return placement.rewrite == Rewrite::shebang ||
               (placement.rewrite != Rewrite::none && use != Use::pack);
    }
};

using common::own_folder;
/// Where jobs in the sandbox keep what they compile.
constexpr std::string_view bytecode_cache = ".gpuenv/bytecode";
/// The probe's plan.
constexpr std::string_view plan_file = ".gpuenv/probe.json";
/// The digests of the wheels that were built from source, which a lock does not have.
constexpr std::string_view built_file = ".gpuenv/built";
/// It is there while files are being added to the prefix, and checked.
constexpr std::string_view unfinished_file = ".gpuenv/unfinished";
/// In a pack for Windows: the folders that its interpreter adds to the search for DLLs, a line each.
constexpr std::string_view dll_folders_file = ".gpuenv/dll-folders";
/// Without it, the next build makes the prefix anew.
constexpr std::string_view stamp_file = ".gpuenv/stamp";

} // namespace gpuenv::prefix
