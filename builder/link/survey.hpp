// Healthy wheels are full of links that resolve to nothing: plug-ins for MPI or TensorRT, one variant
// for each CUDA. So before anything is judged, each binary that a package may load is loaded in the
// model, with a verdict on how sure we are that the package really loads it.
#pragma once

#include "link/binder.hpp"
#include "link/imports.hpp"

namespace gpuenv::link {

enum class Reach {
    unused,   ///< an optional plug-in, or a variant for another CUDA
    possible, ///< may be loaded on some path through the package
    certain,
};

/// One binary that is loaded from outside, by an import, by ctypes or as a program.
struct Root {
    const Package* user; ///< who loads it, which for an NVIDIA library is not its owner
    std::unique_ptr<Process> process;
    const Loaded* object;
    Reach reach;
    std::vector<Break> breaks = {};
    bool is_named = false; ///< by code that importing its package runs
};

/// A finding, with whom it is about.
struct Charge {
    Finding finding;
    const Package* package;
    const Package* partner = nullptr;
};

class Survey {
public:
    /// `host` is how this machine would add to the search; a prefix must do without.
    explicit Survey(const Environment& given, Search host = {});

    /// The strongest reach of any root that loads the node.
    Reach reach(const Node& node) const;

    const Environment& environment;
    Binder binder;
    std::vector<Root> roots;
    std::vector<Charge> obstacles; ///< what stands in the way before anything can be loaded

private:
    std::string elsewhere(const std::string& name, const Node& asker) const;
    Root& load(const Package& user, const Node& node, Reach reach);
    void survey_package(const Package& package, const Imports& imports);
    const Node* chosen_variant(const Package& package);
    void settle_reach(const Package& package, const Imports& imports, std::size_t first_root);
    void follow_dlopens();

    Search host_;
    std::map<const Node*, Reach> reached_;
};

} // namespace gpuenv::link
