// Running the user's command in a prefix.
#pragma once

#include "common/process.hpp"
#include "recipe/sandbox.hpp"
#include "support/progress.hpp"

namespace gpuenv::driver {

struct Entry {
    enum class Isolation { as_the_recipe_says, required, none };

    Strings command;
    Variables caller;
    recipe::PassedVariables passed;
    recipe::SandboxChoice asked = {};                      ///< on the command line, which wins
    std::optional<recipe::SandboxChoice> from_recipe = {}; ///< where it is not to be the prefix's copy
    Isolation isolation = Isolation::as_the_recipe_says;
    bool network = true;
    bool devices = true;
    fs::path home = {}; ///< where it is not to be the one beside the prefix
};

/// Refuses a bind whose source is absent. Paths start from `folder`.
void check_binds(const std::vector<recipe::BindChoice>& binds, const fs::path& folder,
                 const Variables& caller);

/// Replaces this process with the command. Returns only on failure, with `errno`.
int enter(const fs::path& prefix, const Entry& entry, Progress& progress,
          const std::function<void(const Finding&)>& show);

} // namespace gpuenv::driver
