#pragma once

#include "recipe/recipe.hpp"
#include "resolve/lock.hpp"
#include "sources/conda/channel.hpp"
#include "sources/pypi/indexes.hpp"
#include "sources/redist/mirror.hpp"
#include "support/error.hpp"

namespace gpuenv::resolve {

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
struct Catalog {
    const recipe::Knowledge& knowledge;
    pypi::Indexes& indexes;
    conda::Channel& channel;
    redist::Mirror& mirror;
    SourceReader& source_reader;

    sources::Source& source(sources::Ecosystem ecosystem) const {
        if (ecosystem == sources::Ecosystem::pypi) {
            return indexes;
        }
        if (ecosystem == sources::Ecosystem::conda) {
            return channel;
        }
        return mirror;
    }
};

/// A library that a package uses without declaring it.
struct Need {
    std::string library;   ///< NVIDIA's, by its name in recipes/; empty for a system library
    std::string soname;    ///< empty for a tool
    Dotted cuda = {};      ///< what the user was built with: the major must match, the minor is preferred
    Dotted version = {};   ///< preferred, for a library released apart from the toolkit
    bool or_newer = false; ///< `version` is also the oldest that will do
    bool headers = false;  ///< the recipe asks for it, to compile against

    bool operator==(const Need&) const = default;
};

/// The libraries in `facts.opens`, under the names that they have in `facts.cuda`.
std::vector<Need> needs_of(const recipe::PackageFacts& facts, const recipe::Cuda& cuda);

/// A release that cannot link, at all or beside another.
struct Clash {
    std::string release; ///< as Pin::title() gives it
    std::optional<sources::Artifact> beside;
    Finding finding;
};

/// What inspecting binaries has taught so far, by Pin::title().
struct Lessons {
    std::map<std::string, std::vector<Need>> needs;
    std::vector<Clash> clashes;
    /// NVIDIA libraries that a chosen wheel carries under their own sonames, so that all use that copy.
    std::vector<Need> bundled;
};

struct Problem {
    recipe::Recipe recipe; ///< with its target detected
    Lessons lessons = {};
    std::vector<Pin> keep = {}; ///< earlier pins, to stay at where they still fit
    Strings upgrade = {};       ///< decided first, so that the pins which would hold them back give way
    /// For finding a way out: take the release closest to this one, not the newest.
    std::map<std::string, pypi::Version> near = {};
    /// The projects that the recipe asks for by address or path.
    std::map<std::string, pypi::Project> direct = {};
};

/// What is settled before the solver runs, because its rules depend on it.
struct Assumptions {
    std::string python;                                ///< the interpreter's full version; empty for none
    std::map<std::string, std::string> stand_ins = {}; ///< from the name asked for to the one used
    std::string variant = {}; ///< such as "cu118": a family's own index is asked for these builds too
    Dotted toolkit = {};      ///< the CUDA release of the recipe's components
};

} // namespace gpuenv::resolve
