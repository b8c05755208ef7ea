// What binaries and metadata cannot say, read from recipes/. docs/knowledge.md describes each key.
#pragma once

#include "binary/fatbin.hpp"
#include "recipe/cuda.hpp"
#include "recipe/places.hpp"
#include "recipe/target.hpp"
#include "sources/conda/match_spec.hpp"
#include "sources/pypi/indexes.hpp"
#include "sources/pypi/requirement.hpp"
#include "support/timestamp.hpp"

#include <functional>

namespace gpuenv::recipe {

/// Two packages whose versions must begin with the same numbers.
struct Coupling {
    std::string with;
    std::size_t numbers = 0;
};

/// Several builds of one library in a package, of which one is loaded: the one for the CUDA
/// release of the package that it `follows`.
struct OneOf {
    std::string file; ///< with {major} and {minor}
    std::string follows;
};

/// Packages published once for each CUDA, as `+cu118` and the like, which must agree.
struct Family {
    std::string leader;
    std::string index; ///< the name of the index that has the other builds
};

/// Where a package states what it was built with, as `KEY ... 'VERSION'`.
struct BuildInfo {
    Strings files;
    std::string cuda_key;
    std::string cudnn_key;
};

/// What a source package would fetch by itself as it is installed.
struct Downloads {
    std::string index;
    Strings packages;
};

/// Everything known of one release of one Python package.
struct PackageFacts {
    std::string refusal;
    std::string hint;
    Dotted cuda;
    Dotted cudnn;
    Dotted python_below; ///< guides the choice of a Python that the recipe leaves open
    std::vector<Dotted> other_cudas;
    Dotted cxx11_abi; ///< the first CUDA whose build has libstdc++'s newer ABI; empty for none
    binary::KernelTargets kernels;
    Dotted ptx; ///< the version of the PTX among those
    Strings opens;
    Strings opens_with_cuda; ///< only when the recipe has `cuda`, and of that release
    Strings same_release;    ///< libraries that it cannot take from different releases of CUDA
    Strings loads;
    Strings optional;
    Strings
        unbound; ///< patterns of functions that nothing defines, and that it binds only when they are called
    Strings kernels_in;
    Strings embeds;
    Strings stands_in_for;
    Strings conda_names;
    Strings works_with_extras; ///< what these extras require bounds those packages, even where nobody asks
                               ///< for the extras
    std::vector<pypi::Requirement> constrains;
    std::vector<pypi::Requirement> undeclared;
    std::vector<pypi::Requirement> wants; ///< undeclared, and needed only by one of its features
    std::vector<pypi::Requirement> loosens;
    std::optional<Coupling> coupling;
    std::optional<OneOf> one_of;
    std::optional<Family> family;
    std::optional<BuildInfo> build_info;
    Downloads downloads;
    std::map<std::string, std::string> build_env;
    std::map<std::string, std::string> env;
    std::map<std::string, std::string> check_env; ///< keeps its checks from taking a whole GPU
    std::optional<Strings> imports;
    std::string loaded_check;
    std::string gpu_check;
    std::string gpu_build;         ///< for one that runs on the CPU alone: what to ask for in its place
    Strings gpu_through;           ///< patterns of the archives that give it a GPU after all
    std::string compiles_for;      ///< the feature for which it runs a C compiler
    bool runs_nvcc = false;        ///< it compiles its own kernels as it runs
    bool preloads = false;         ///< its Python code finds and opens NVIDIA's wheels
    bool source_downloads = false; ///< its source archive only fetches a wheel from elsewhere
    bool twins_may_differ = false; ///< it stands in even for another release of its twin
    bool known = false;

    /// For a build that runs on the CPU alone.
    void forget_cuda();
};

/// Sets some facts for the releases of some packages. Later rules win.
struct PackageRule {
    Strings names; ///< patterns
    std::optional<pypi::Specifiers> versions;
    std::vector<std::function<void(PackageFacts&)>> settings;
};

struct KnownFault {
    std::string library;
    Dotted cuda;
    std::vector<unsigned> gpus;
    std::string message;
    std::string hint;
};

/// What building a source package takes.
struct Building {
    std::map<std::string, pypi::Requirement> imports; ///< what serves a module that setup.py imports
    std::map<std::string, Strings> tools; ///< conda packages, by a pattern of the source files that need them
    std::map<Dotted, Strings> before_python;    ///< more conda packages, for compiling against an older one
    std::map<std::string, std::string> headers; ///< the part of CUDA that has each
    std::map<Dotted, std::string> gcc; ///< the first that is too new, from each CUDA on; 0 is for none
    std::map<Dotted, Strings>
        nvcc; ///< conda packages that make one beside NVIDIA's wheels, from each CUDA on
    std::map<std::string, std::string> cuda_env;

    /// One of those conda packages, with its placeholders replaced.
    std::string filled(const std::string& spec, const Dotted& cuda, const Dotted& glibc) const {
        const auto& too_new = std::prev(gcc.upper_bound(cuda))->second;
        return replace_all(replace_all(replace_all(spec, "{gcc}", too_new), "{glibc}", glibc.str()), "{cuda}",
                           cuda.str());
    }
};

/// For reading conda's files.
struct CondaNames {
    Strings cuda;                               ///< packages whose version is CUDA's
    Strings implied;                            ///< patterns of those that nobody needs to ask for
    std::map<std::string, std::string> renamed; ///< to their names on the Python index
    std::map<std::string, std::string> debian;  ///< conda-forge's name for each pattern of Debian's
};

/// Who has what Python code may ask for without declaring it.
struct PythonNames {
    std::map<std::string, pypi::Requirement> modules;
    std::map<std::string, Dotted> removed;             ///< the first Python without a standard module
    std::map<std::string, conda::MatchSpec> libraries; ///< by the name that find_library takes
    std::map<std::string, conda::MatchSpec> programs;
};

/// For reading a repository.
struct ProjectNames {
    /// Beyond those of PythonNames. These are too large, or too rare, to add where a check passes without
    /// them.
    std::map<std::string, pypi::Requirement> modules;
    /// The package that was meant by a module until some day.
    std::map<std::string, std::pair<Timestamp, pypi::Requirement>> earlier;
    std::map<std::string, std::string> images; ///< the package whose release an image's tag begins with
};

/// What shows that some releases of a library work, beyond importing it.
struct FirstUse {
    Strings names;
    pypi::Specifiers versions;
    Strings lazy; ///< each a module, or `module:attribute`
    std::string script;
};

/// What shows, without a GPU, that some releases of a package can compile kernels for one.
struct CompileCheck {
    Strings names;
    pypi::Specifiers versions;
    Strings with;          ///< the parts of CUDA that the environment must have for this to apply
    bool optional = false; ///< the package is often used without it
    std::string script;
};

/// What one of the named hosts has installed.
struct NotebookHost {
    std::string marker;                            ///< a variable that is set there
    std::map<std::string, pypi::Version> packages; ///< `python` among them
};

struct Knowledge {
    platform::Platform platform = platform::native; ///< that it holds for
    Cuda cuda;
    GpuNames gpus;
    std::map<std::string, Target> hosts;
    std::map<std::string, NotebookHost> notebook_hosts;
    std::map<std::string, pypi::KnownIndex> indexes;
    std::vector<Place> places;
    std::vector<PackageRule> rules;
    std::vector<KnownFault> faults;
    Building building;
    CondaNames conda;
    PythonNames python;
    ProjectNames projects;
    std::vector<FirstUse> first_uses;         ///< of those that fit a release, the last counts
    std::vector<CompileCheck> compile_checks; ///< the same
    /// Patterns of the sonames that every host has from glibc or Windows, and from its driver.
    Strings base_libraries;
    Strings driver_libraries;
    Strings nvidia_packages; ///< patterns of those under its licences, beside the providers of its libraries
    /// Patterns of the sonames that only optional plug-ins need.
    Strings plugin_libraries;
    /// The conda-forge match spec that provides a soname.
    std::map<std::string, std::string> system_libraries;

    Strings absent_packages;                    ///< patterns of those that the platform does without
    Strings kept_packages;                      ///< the exceptions to those
    std::map<std::string, std::string> instead; ///< what it has in place of a package

    bool is_the_hosts(std::string_view soname) const {
        return any_glob_matches(base_libraries, soname) || any_glob_matches(driver_libraries, soname);
    }
    bool is_absent(std::string_view package) const {
        return any_glob_matches(absent_packages, package) && !any_glob_matches(kept_packages, package);
    }

    /// Without a version, only what holds for every release. A pre-release counts as its release,
    /// and a label such as `+cu118` replaces what is known of the default build.
    PackageFacts facts(const std::string& name, const std::optional<pypi::Version>& version = {}) const;
};

/// 11.8 for "cu118"; nothing for "cpu", "rocm6.1" and the like.
std::optional<Dotted> cuda_of_label(std::string_view local);
std::string label_of_cuda(const Dotted& cuda);

} // namespace gpuenv::recipe
