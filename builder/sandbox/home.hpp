#pragma once

#include "sandbox/project.hpp"
#include "support/progress.hpp"

namespace gpuenv::sandbox {

/// A job's lasting $HOME.
struct Home {
    fs::path path;
    bool is_new = false;
};

/// `wanted`, unless that is another user's or cannot be made. Where no folder can be, the result does not
/// exist, and writes there fail.
Home make_home(const fs::path& wanted, const Variables& caller);

/// For a home that a job is about to use. Says where a new one is. Where the project's `top` lies in the
/// caller's home, links it at the same place, so that ~/project means the same inside.
void furnish(const Home& home, const fs::path& top, const Variables& caller, Progress& progress);
/// Removes a new one again, when there turns out to be no sandbox.
void abandon(const Home& home);

} // namespace gpuenv::sandbox
