// What a failed check has taught about the packages. Unlike the lessons of linking, it cannot be read from
// their files again, so the lock keeps it.
#pragma once

#include "common/error.hpp"
#include "sources/conda/match_spec.hpp"
#include "sources/pypi/requirement.hpp"
#include "support/dotted.hpp"

#include <variant>

namespace gpuenv::lock {

/// A package is kept within bounds, if it is there at all.
struct Hold {
    pypi::Requirement bound;
};
/// Python is of this series or an older one.
struct OlderPython {
    Dotted series;
};
/// A requirement that a package does not declare.
struct Add {
    pypi::Requirement requirement;
};
/// conda-forge's package of a library or a program.
struct Bring {
    conda::MatchSpec match;
};
/// One of NVIDIA's libraries.
struct Open {
    std::string soname;
};
/// nvcc of this CUDA release, with a C++ compiler that it accepts.
struct Compile {
    Dotted cuda;
};
using Change = std::variant<Hold, OlderPython, Add, Bring, Open, Compile>;

/// As a lock spells them, in the order of the variant.
inline const Strings change_names{"hold", "python", "add", "bring", "open", "compile"};
std::string argument_of(const Change& change);
Change parse_change(std::string_view name, const std::string& argument);
/// "kept numpy<=1.23.5"
std::string describe(const Change& change);

struct Repair {
    Change change;
    /// The release that needs it. The repair goes when that does.
    std::string package;
    std::string version;
    std::string reason;

    /// In place of a package, for what the project's own code needs.
    static constexpr const char* project = ".";
    bool is_for_project() const { return package == project; }
    std::string user() const { return is_for_project() ? "the project's code" : package + " " + version; }
    Finding finding(Severity severity) const;
};

/// Adds one. Among the first `old` of them, it replaces a hold on the same package for the project's code,
/// which has changed since.
void add_repair(const Repair& repair, std::vector<Repair>& repairs, std::size_t& old);

} // namespace gpuenv::lock
