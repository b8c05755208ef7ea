// When the releases of a project, and of Python, came out.
#pragma once

#include "resolve/problem.hpp"

namespace gpuenv::resolve {

struct PastRelease {
    pypi::Version version;
    std::optional<Timestamp> uploaded;
    std::uint64_t size = 0;
    bool is_source = false;
    bool fits_python = true; ///< else only another Python could take it
};

/// Those that could be chosen for the target, the newest first. `python` is a full version.
std::vector<PastRelease> past_releases(const Catalog& catalog, const Problem& problem,
                                       const std::string& python, const std::string& name);

/// Whether the newest wheel that meets the requirement has a top-level module of that name.
bool has_module(const Catalog& catalog, const Problem& problem, const std::string& python,
                const pypi::Requirement& requirement, const std::string& top);

/// Nothing when its index does not say, or when it comes from none.
std::optional<Timestamp> uploaded(const Catalog& catalog, const sources::Artifact& artifact);

/// Where the recipe asks for it, sets its date to that of the newest release that it pins or prefers.
void date_by_pins(const Catalog& catalog, Problem& problem);

inline const Dotted oldest_python{3, 6};

/// When each series of Python had its first final release on the channel, the newest series first.
std::map<Dotted, Timestamp, std::greater<>> python_series(const Catalog& catalog);

/// The newest series that was out at a time. It is never older than 3.7, since the ones before it lack what
/// most tools now need.
Dotted python_at(const Catalog& catalog, Timestamp time);

} // namespace gpuenv::resolve
