// What inspecting binaries tells the solver. It is here because neither of the two may include the other.
#pragma once

#include "common/error.hpp"
#include "lock/lock.hpp"
#include "recipe/knowledge.hpp"

namespace gpuenv::lock {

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

/// For a name by which code opens one of NVIDIA's libraries. A bare name stands for that of CUDA `version`.
std::optional<Need> need_named(const std::string& name, const Dotted& version, const recipe::Cuda& cuda);

/// A file that cannot link, at all or beside another.
struct Clash {
    sources::Artifact artifact;
    std::optional<sources::Artifact> beside;
    Finding finding;
};

/// A package and its version.
using Release = std::pair<PinName, std::string>;

inline Release release_of(const sources::Artifact& artifact) {
    return {{artifact.name, artifact.ecosystem()}, artifact.version};
}

struct Lessons {
    std::map<Release, std::vector<Need>> needs;
    std::vector<Clash> clashes;
    /// NVIDIA libraries that a chosen wheel carries under their own sonames, so that all use that copy.
    std::vector<Need> bundled;
    /// Those that run on a GPU of the target only through PTX, so that others are worth a look.
    std::set<Release> jit_only;
};

} // namespace gpuenv::lock
