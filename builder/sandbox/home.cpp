#include "sandbox/home.hpp"

#include "common/inventory.hpp"
#include "sandbox/host.hpp"
#include "support/sha256.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::sandbox {
namespace {

bool is_own(const fs::path& folder) {
    struct stat status{};
    return ::stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
           ::access(folder.c_str(), W_OK) == 0 &&
           // Root may write anywhere, and would leave files that the owner cannot change.
           (::geteuid() != 0 || status.st_uid == 0);
}

} // namespace

Home make_home(const fs::path& wanted, const Variables& caller) {
    std::vector<fs::path> places{wanted, fmt::format("{}-{}", wanted.string(), ::geteuid())};
    const fs::path data = value_of(caller, "XDG_DATA_HOME");
    if (const auto home = real_home(caller); data.is_absolute() || !home.empty()) {
        places.push_back((data.is_absolute() ? data : home / ".local/share") / "gpuenv/homes" /
                         Sha256::of(wanted.string()).hex().substr(0, 16));
    }
    for (const auto& place : places) {
        std::error_code ignored;
        fs::create_directories(place.parent_path(), ignored);
        // Logins and tokens end up here.
        if (const bool is_new = ::mkdir(place.c_str(), 0700) == 0; is_new || is_own(place)) {
            return {real_path(place), is_new};
        }
    }
    return {"/nonexistent"};
}

void furnish(const Home& home, const fs::path& top, const Variables& caller, Progress& progress) {
    if (home.is_new) {
        if (home.path.parent_path().filename() != common::own_folder) {
            common::write_mark(home.path, ".gitignore");
        }
        progress.step(fmt::format("Made {}, which is $HOME in the sandbox, and lasts", home.path.string()));
    }
    const auto own = real_home(caller);
    if (const auto link = home.path / top.lexically_relative(own);
        !own.empty() && top != own && is_within(top, own) && path_exists(home.path) && !path_exists(link)) {
        std::error_code ignored;
        fs::create_directories(link.parent_path(), ignored);
        fs::create_symlink(top, link, ignored);
    }
}

void abandon(const Home& home) {
    if (home.is_new) {
        ::rmdir(home.path.c_str());
    }
}

} // namespace gpuenv::sandbox
