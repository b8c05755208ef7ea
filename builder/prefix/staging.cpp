#include "prefix/staging.hpp"

#include "prefix/item.hpp"

namespace gpuenv::prefix {

bool is_prefix(const fs::path& folder) {
    return path_exists(folder / own_folder / "prefix.json");
}

fs::path claim_destination(const fs::path& wanted) {
    std::error_code failed;
    const fs::path path = normal_path(fs::weakly_canonical(fs::absolute(wanted), failed).string());
    if (failed || (path_exists(path) && !is_prefix(path) &&
                   !(fs::is_directory(path, failed) && fs::is_empty(path, failed)))) {
        throw Error(Fault::input, "bad-prefix",
                    fmt::format("{} is in the way, and gpuenv did not make it", wanted.string()),
                    "move it away, or choose another place with --prefix");
    }
    return path;
}

Staging::Staging(const fs::path& destination)
    : destination_(destination), temporary_(destination.parent_path(), ".gpuenv-staging-") {}

void Staging::commit() {
    claim_destination(destination_); // a long build leaves time for something to appear there
    swap_into_place(folder(), destination_);
}

} // namespace gpuenv::prefix
