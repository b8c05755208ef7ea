// Reads a check as evidence: what might be changed for it to pass, the likeliest first. Nothing is tried
// here.
#pragma once

#include "certify/certificate.hpp"
#include "link/environment.hpp"
#include "resolve/problem.hpp"

namespace gpuenv::driver {

/// For whose sake a change is made: a package, or without one, the project's own code.
struct User {
    const link::Package* package = nullptr;

    lock::Repair needs(lock::Change change, std::string reason) const;
};

struct Suspect {
    enum class Grounds {
        named,  ///< the error says that it lacks something, so getting past that error is a gain
        asked,  ///< it asked for what is not there
        nearby, ///< it took part, or is newer than a package that did; only `guess` is worth a try
    };

    std::string name; ///< of what would change
    Grounds grounds = Grounds::named;
    std::vector<lock::Change> changes = {}; ///< the smallest first
    std::size_t guess = 0;                  ///< the one that the dates point to
    User user = {};
    /// The line of the recipe that forbids these changes, which can then only be advice.
    std::optional<recipe::Located<std::string>> pin = {};
};

/// Whether other releases might pass it. The user's commands, timeouts and the GPU's checks are not such.
bool is_mendable(const certify::Check& check);

/// Whether it looks up what the project's code uses.
bool is_of_code(const certify::Check& check);

/// For a check that failed, or in which the project's code lacked a name.
std::vector<Suspect> find_suspects(const resolve::Catalog& catalog, const resolve::Problem& problem,
                                   const link::Environment& environment, const certify::Check& check);

/// What a check looked for and the environment lacks, though the check did without it or took the host's.
std::vector<lock::Repair> find_wishes(const resolve::Catalog& catalog, const resolve::Problem& problem,
                                      const link::Environment& environment, const certify::Check& check);

} // namespace gpuenv::driver
