#include "driver/build.hpp"

#include "prefix/contents.hpp"
#include "prefix/staging.hpp"
#include "prefix/writer.hpp"

namespace gpuenv::driver {

fs::path default_prefix(const recipe::Recipe& recipe) {
    return recipe.file.parent_path() / ".gpuenv" / recipe.name;
}

Built build(Workspace& workspace, const BuildRequest& request) {
    const auto& recipe = workspace.recipe();
    const auto destination =
        prefix::claim_destination(request.prefix.empty() ? default_prefix(recipe) : request.prefix);
    auto settled = settle(workspace, request.policy);

    const prefix::Location location{destination.string(), settled.environment->lock.python()};
    const auto items = prefix::list_contents(*settled.environment, settled.linked.plan, recipe, location);
    prefix::Staging staging(destination);
    prefix::write_items(items, location, staging.folder());

    save_lock(workspace, settled);
    staging.commit();
    return {std::move(settled), destination};
}

} // namespace gpuenv::driver
