#pragma once

#include "link/plan.hpp"
#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// Everything that a prefix at `root` holds: the packages' files, what is generated for them, and
/// the lock and the record of edits under .gpuenv/. Refuses a root that the packages cannot live at.
std::vector<Item> list_contents(const link::Environment& environment, const link::Plan& plan,
                                const recipe::Recipe& recipe, const Location& location);

} // namespace gpuenv::prefix
