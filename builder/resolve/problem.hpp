#pragma once

#include "lock/lessons.hpp"
#include "recipe/recipe.hpp"
#include "sources/catalog.hpp"

namespace gpuenv::resolve {

using lock::Lock;
using lock::Need;
using lock::Pin;
using lock::PinName;
using lock::Relation;

struct Problem;

/// Tells what a source package requires, which may take running its build system.
class SourceReader {
public:
    virtual ~SourceReader() = default;
    /// Only for the solver's own thread. `python` is a full version, or empty for any.
    virtual const pypi::Metadata& metadata(const sources::Artifact& source, const Problem& problem,
                                           const std::string& python) = 0;
};

/// Where packages and facts about them come from.
struct Catalog : sources::Catalog {
    const recipe::Knowledge& knowledge;
    SourceReader& source_reader;
};

struct Problem {
    recipe::Spec spec; ///< with its target detected
    lock::Lessons lessons = {};
    std::vector<Pin> keep = {}; ///< earlier pins, to stay at where they still fit
    Strings upgrade = {};       ///< decided first, so that the pins which would hold them back give way
    /// For a way out, or for following another lock: take the release closest to this one, not the newest.
    std::map<std::string, pypi::Version> near = {};
    /// The projects that the recipe asks for by address or path.
    std::map<std::string, pypi::Project> direct = {};
    std::vector<lock::Repair> repairs = {};
    std::set<std::string> as_wheels = {}; ///< for these, any wheel comes before a nearer source archive
};

/// What is settled before the solver runs, because its rules depend on it.
struct Assumptions {
    std::string python;                                ///< the interpreter's full version; empty for none
    std::map<std::string, std::string> stand_ins = {}; ///< from the name asked for to the one used
    std::string variant = {};      ///< such as "cu118": a family's own index is asked for these builds too
    Dotted toolkit = {};           ///< the CUDA release of the recipe's components
    bool twins_may_differ = false; ///< a stand-in that is allowed to need not have its twin's version
    bool builds_pinned = false;    ///< a pinned release that has wheels only for other Pythons is built
    std::set<std::string> prereleases = {}; ///< the projects of which nothing else would do
    bool labels_may_differ = false; ///< a family's member without a label may go with any build of its leader
    /// The extensions for which no maker's wheel would do, so that the default index's releases count.
    std::set<std::string> without_prebuilt = {};
    /// For each project whose source archives are stubs, the index that has its wheels.
    std::map<std::string, std::string> behind_stubs = {};
};

/// Thrown out of a solve that has met a stub, since the candidates of these projects must be listed anew.
struct MetStub : std::exception {
    recipe::Downloads downloads;

    explicit MetStub(recipe::Downloads given) : downloads(std::move(given)) {}
};

} // namespace gpuenv::resolve
