#pragma once

#include "prefix/turn.hpp"
#include "recipe/recipe.hpp"
#include "support/progress.hpp"

namespace gpuenv::driver {

fs::path default_prefix(const recipe::Recipe& recipe);
/// The target and groups that the default prefix was built with, as far as the recipe still has them.
recipe::Selection last_selection(const recipe::Recipe& recipe);

/// Where a recipe's prefix is, or is to be built. Of several processes that find it stale at once, one gets
/// the turn to build, and the others wait and then look again.
class Site {
public:
    /// Whether the prefix at a path makes a build unnecessary.
    using Suffices = std::function<bool(const fs::path& prefix)>;

    /// `wanted` is empty for the default prefix.
    Site(const recipe::Recipe& recipe, const fs::path& wanted, Progress& progress, const Suffices& suffices);

    const fs::path& base() const { return base_; }
    /// The base, or a spare.
    const fs::path& prefix() const { return prefix_; }
    bool is_default() const { return is_default_; }
    bool needs_build() const { return turn_.has_value(); }
    /// Only the default prefix of a project's own recipe is shown.
    void show_to_editors(const recipe::Recipe& recipe) const;
    /// Gives up the turn, removes what no job needs any more, and tells what the user should know of that.
    std::vector<Finding> leave();

private:
    bool choose(const Suffices& suffices);

    bool is_default_;
    fs::path base_;
    fs::path prefix_;
    std::optional<prefix::Turn> turn_;
    std::vector<Finding> findings_;
};

} // namespace gpuenv::driver
