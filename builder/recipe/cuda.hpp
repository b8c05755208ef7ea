#pragma once

#include "sources/source.hpp"
#include "support/dotted.hpp"

#include <map>

namespace gpuenv::recipe {

/// One minor release of the CUDA toolkit.
struct CudaRelease {
    Dotted version;
    Dotted driver;        ///< the one that it shipped with, which compiling its PTX needs
    Dotted oldest_driver; ///< under minor-version compatibility
    Dotted ptx_isa;
    unsigned oldest_gpu = 0;
    std::vector<unsigned> new_gpus; ///< architectures that it is the first to know
    std::string redist_label;
    /// The first version that it shipped of each library that is not numbered like CUDA itself.
    std::map<std::string, Dotted> first_versions;
};

/// Values that each hold from a CUDA release on. They may hold {major}, {minor} and {library},
/// the last being the library's own major version.
using Timeline = std::map<Dotted, Strings>;

/// A library or tool of NVIDIA's.
struct Library {
    std::string name;
    std::string title;
    Timeline sonames = {};
    Timeline wheel = {};
    Timeline conda = {};
    Timeline conda_headers = {};
    Timeline redist = {};
    Timeline needs = {}; ///< other libraries; only NVIDIA's archives do not declare them
    std::string product = "cuda";
    /// For a library released apart from the toolkit: its versions, each with the CUDA majors served.
    std::map<Dotted, std::vector<unsigned>> versions = {};
    std::map<Ecosystem, Dotted> since = {};   ///< its first version in each ecosystem
    std::map<unsigned, Dotted> for_gpus = {}; ///< its first version with kernels for an architecture
    std::map<Dotted, unsigned> oldest_gpus =
        {}; ///< from a version on, the oldest architecture that it has kernels for
    std::string redist_label = {};
    Strings parts = {};     ///< file patterns of the libraries that it opens by its own full version
    Strings tools = {};     ///< file patterns of what a JIT compiler looks for under a CUDA root
    bool single = false;    ///< two major versions cannot share an environment
    bool on_demand = false; ///< users work without it, so only a hard link brings it
    bool absent = false;    ///< no source has it for the platform
    Strings opens = {};     ///< the system libraries that it needs wherever its strings name them

    /// By `for_gpus` and `oldest_gpus`.
    bool has_kernels(const Dotted& version, unsigned arch) const;
};

/// A range of one library's versions, for one CUDA, from one place. The solver chooses among these.
struct Build {
    const Library* library = nullptr;
    Ecosystem ecosystem = Ecosystem::pypi;
    Strings packages; ///< one, except that a tool can span several of NVIDIA's archives
    Dotted cuda;      ///< a minor release; only a major for a library released apart
    Dotted from;      ///< the package's versions, from this one...
    Dotted below;     ///< ...up to but without this one
    Strings sonames;
    std::string label; ///< of NVIDIA's manifest

    bool holds(const Dotted& version) const { return from <= version && version < below; }
    /// Builds with the same slot cannot be in one environment.
    std::string slot() const;
};

/// What recipes/ knows of CUDA.
class Cuda {
public:
    std::map<Dotted, CudaRelease> releases;
    std::map<std::string, Library> libraries;
    /// The conda package that held the whole toolkit before CUDA 12, numbered like CUDA.
    std::string conda_toolkit;

    Cuda() = default;
    Cuda(const Cuda&) = delete; // builds point into `libraries`
    Cuda& operator=(const Cuda&) = delete;

    /// Lists every build. Call it after the last change to the tables above.
    void index();
    const std::vector<Build>& builds() const { return builds_; }
    /// Every build of a package; none for one that is not NVIDIA's.
    std::vector<const Build*> builds_of(Ecosystem ecosystem, const std::string& package) const;

    /// The newest release that is not newer than `version`, in the same major; null when none is.
    const CudaRelease* release(const Dotted& version) const;
    const CudaRelease* newest_for_driver(const Dotted& driver) const;
    /// The oldest that compiles PTX of this version; empty when that is not known.
    Dotted driver_for_ptx(const Dotted& isa) const;
    /// The first release whose cubins run on the GPU; with `exactly`, the first that can name it.
    Dotted first_for_gpu(unsigned arch, bool exactly) const;
    /// The library that a file named like `soname` belongs to, whatever its version; or null.
    const Library* library_of(std::string_view soname) const;
    /// The library's main soname in a CUDA release; `own` is its own version, if it has one.
    std::string soname(const Library& library, const Dotted& cuda, const Dotted& own = {}) const;
    Strings needs(const Build& build) const;
    Strings conda_headers(const Build& build) const;

private:
    void add_toolkit_builds(const Library& library);
    void add_separate_builds(const Library& library);

    std::vector<Build> builds_;
    std::map<std::string, const Library*, std::less<>> by_stem_;
};

} // namespace gpuenv::recipe
