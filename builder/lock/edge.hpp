#pragma once

#include "sources/pypi/requirement.hpp"
#include "sources/source.hpp"

namespace gpuenv::lock {

/// No two pins of a lock have the same one.
struct PinName {
    std::string name;
    Ecosystem ecosystem;

    auto operator<=>(const PinName&) const = default;
};

enum class Relation {
    asks,     ///< a line of the recipe
    needs,    ///< a declared requirement
    imports,  ///< an undeclared one, which recipes/ knows of
    opens,    ///< the soname of one of NVIDIA's libraries
    links,    ///< the soname of a system library
    runs,     ///< one of NVIDIA's tools
    provides, ///< a library whose files are in another package
    headers,  ///< the same, of its headers
    other,    ///< `what` says it all
};

/// As a lock spells them, in the order of the enumeration.
inline const Strings relation_names{"asks", "needs",    "imports", "opens", "links",
                                    "runs", "provides", "headers", "other"};

/// One reason why a pin is in a lock.
struct Edge {
    Relation relation;
    std::string what;                 ///< a requirement, a match spec, or a library with its CUDA
    std::string soname = {};          ///< for `links`
    std::string stand_in = {};        ///< the package that serves in place of the one in `what`
    std::optional<PinName> from = {}; ///< absent for the recipe
    std::string extra = {};           ///< of `from`; for the recipe, its group

    /// What it asks of a Python package, if it is of that kind.
    std::optional<pypi::Requirement> requirement() const;
    /// "needs sympy"
    std::string predicate() const;
    /// "torch needs sympy"
    std::string sentence() const;
    bool operator==(const Edge&) const = default;
};

/// Format 1 has only sentences. Each reads back unchanged. The ecosystem of `from` is left to the caller.
Edge edge_from_sentence(std::string_view sentence);

} // namespace gpuenv::lock
