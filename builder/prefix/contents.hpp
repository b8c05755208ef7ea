#pragma once

#include "link/plan.hpp"
#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// These two are what a prefix records of its origin, so that a stale one can be told.
std::string lock_digest(const lock::Lock& lock);
std::string settings_digest(const recipe::Setup& setup);

/// Patterns of the file names of NVIDIA's libraries, the driver's apart.
Strings cuda_patterns(const recipe::Cuda& cuda);

/// Everything that a prefix at `root` holds: the packages' files, what is generated for them, and
/// the lock and the record of edits under .gpuenv/. Refuses a root that the packages cannot live at.
std::vector<Item> list_contents(const link::Environment& environment, const link::Plan& plan,
                                const recipe::Setup& setup, const Location& location);

/// The same for a prefix that is at `root` already, and that gains the packages which have been read: their
/// files, and those of its own folder but for the probe's.
std::vector<Item> list_additions(const link::Environment& environment, const recipe::Setup& setup,
                                 const Location& location);

} // namespace gpuenv::prefix
