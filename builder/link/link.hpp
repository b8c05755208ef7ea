#pragma once

#include "link/plan.hpp"
#include "link/verdict.hpp"

namespace gpuenv::link {

/// An NVIDIA library on the path that the environment's packages really take.
struct UsedLibrary {
    std::string name; ///< in recipes/
    const Node* node;
};

struct Linked {
    Plan plan;
    Verdict verdict;
    std::vector<UsedLibrary> libraries;
    std::vector<const Node*> extensions = {}; ///< the extension modules that are meant to be used, and link
    bool has_unread_libraries = false;        ///< packages that were left unread use some of NVIDIA's
};

/// Gives the environment's files their run paths and aliases, and checks it at level `linked`.
Linked link(Environment& environment, const recipe::CudaChoice& cuda = {},
            recipe::RunPathMode mode = recipe::RunPathMode::strict);

} // namespace gpuenv::link
