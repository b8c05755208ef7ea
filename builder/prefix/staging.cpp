#include "prefix/staging.hpp"

#include "prefix/record.hpp"
#include "support/error.hpp"
#include "support/relative_path.hpp"

#include <unistd.h>

namespace gpuenv::prefix {

bool is_prefix(const fs::path& folder) {
    return path_exists(folder / record_file);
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
    refuse_newer(path);
    return path;
}

Staging::Staging(const fs::path& destination) : destination_(destination) {
    for (auto path = destination; !path_exists(path); path = path.parent_path()) {
        absent_.push_back(path);
    }
    temporary_.emplace(destination.parent_path(), ".gpuenv-staging-");
}

Staging::~Staging() {
    if (kept_) {
        return;
    }
    try {
        if (swapped_in_ && path_exists(aside())) {
            swap_into_place(aside(), destination_);
        } else if (swapped_in_) {
            rename_path(destination_, aside());
        }
    } catch (const Error&) {
        return; // the failure that led here is the one to report
    }
    temporary_.reset();
    // The sandbox leaves an empty folder where it mounted the prefix. One with anything in it stays.
    for (const auto& path : absent_) {
        ::rmdir(path.c_str());
    }
}

void Staging::swap_in() {
    if (!swapped_in_) {
        claim_destination(destination_); // a long build leaves time for something to appear there
        swap_into_place(aside(), destination_);
        swapped_in_ = true;
    }
}

} // namespace gpuenv::prefix
