#pragma once

#include "common/files.hpp"

#include <map>
#include <set>

namespace gpuenv::probe {

enum class Level { linked, loaded, gpu };
enum class Status { passed, failed, not_run };
inline const Strings level_names{"linked", "loaded", "gpu"};
inline const Strings status_names{"passed", "failed", "not run"};

/// Something that a check looked for.
struct Lack {
    enum class Kind { module, name, library, program, compiler };
    static inline const Strings kind_names{"module", "name", "library", "program", "compiler"};

    Kind kind = Kind::module;
    std::string name;
    /// Files of the prefix, where they are known: the module that should have had it, and the code that
    /// asked.
    std::string holder;
    std::string asker;

    /// Nothing for a kind that only a later release knows.
    static std::optional<Lack> of(std::string_view kind, std::string name, std::string holder,
                                  std::string asker);
    bool operator==(const Lack&) const = default;
};

struct Check {
    Level level = Level::loaded;
    std::string kind;
    std::string name;
    std::string package;
    /// An index into Host::gpus, for a check made on one of them.
    std::optional<std::size_t> gpu;
    Status status = Status::not_run;
    std::string detail;
    Code code = Code::none;
    std::string hint;
    std::string file;
    /// The causes of its error come first. A check that passed has them too, since a host may have filled in.
    std::vector<Lack> lacks = {};
    Strings traceback = {}; ///< the packages' files, the innermost first
    bool used_stand_in_driver = false;
    Strings missed = {}; ///< modules and distributions that it looked for in vain; "*" if it listed them all
    bool is_partial = false; ///< a finding tells what it could not check
    bool is_carried = false; ///< it passed in the previous build, and nothing that it used has changed

    /// Gives a result other than a pass, with the usual cure of its code.
    void conclude(Status result, Code result_code, const std::string& reason);
    [[nodiscard]] std::string title() const;
    /// The error that stands for it when it has failed.
    [[nodiscard]] Finding finding() const;
};

struct Gpu {
    std::string name;
    std::string capability;
    std::uint64_t memory_bytes = 0;
    /// The value of CUDA_VISIBLE_DEVICES that leaves only this GPU.
    std::string selector;
    std::optional<std::uint64_t> free_bytes = {};
};

struct Driver {
    std::string path;
    std::string version;
    std::string kernel_module;
    /// The newest CUDA it supports, as 1000 * major + 10 * minor; 0 when unknown.
    std::uint64_t cuda = 0;

    [[nodiscard]] std::string cuda_release() const;
};

struct Host {
    std::string os;
    std::string kernel;
    std::string machine;
    std::string glibc;
    std::optional<Driver> driver;
    std::vector<Gpu> gpus;
    std::string name = {};
};

struct Changes {
    Strings added;
    Strings changed;
    Strings removed;
};

struct MappedLibrary {
    /// prefix, driver or host.
    std::string origin;
    std::string package;
};

struct Certificate {
    bool ok = false;
    Level level = Level::linked;
    std::string name;
    std::string prefix;
    std::string lock;
    std::string time;
    Host host;
    std::vector<Check> checks;
    /// By path, which is relative for those of the prefix.
    std::map<std::string, MappedLibrary> libraries;
    bool files_compared = false;
    Changes changes;
    std::vector<Finding> findings;

    /// A failed check also becomes an error finding.
    void add(Check check);
    /// Fills in the usual cure, and drops a repeat.
    void add(Finding finding);
    [[nodiscard]] bool has_failures() const;
    /// The indices of the GPUs on which a check has passed.
    [[nodiscard]] std::set<std::size_t> tried_gpus() const;
};

std::string to_string(Level level);
std::string to_string(Status status);
std::optional<Level> parse_level(std::string_view name);

/// What usually mends the failure with this code; empty when there is nothing to do.
std::string cure(Code code);

std::string render_json(const Certificate& certificate);
/// The host's GPUs and the checks, and the sentence that judges them.
std::string render_checks(const Certificate& certificate);
std::string render_verdict(const Certificate& certificate);
std::string render_table(const Certificate& certificate);
std::string render_finding(const Finding& finding);

} // namespace gpuenv::probe
