#include "prefix/turn.hpp"

#include "prefix/places.hpp"

#include <unistd.h>

namespace gpuenv::prefix {

Turn::Turn(const fs::path& base, const std::function<void()>& on_wait) : path_(turn_file(base)) {
    for (auto path = base; !path_exists(path); path = path.parent_path()) {
        absent_.push_back(path);
    }
    bool waited = false;
    // The one before us removes the file, and after a failure its folder too.
    while (!lock_ || !lock_->is_in_place()) {
        lock_.reset();
        make_folders(base.parent_path());
        try {
            lock_ = File::lock(path_, [&] { std::exchange(waited, true) ? void() : on_wait(); });
        } catch (const Error&) {
            if (path_exists(base.parent_path())) {
                throw;
            }
        }
    }
}

Turn::~Turn() {
    ::unlink(path_.c_str());
    lock_.reset();
    for (const auto& path : absent_) {
        ::rmdir(path.c_str());
    }
}

bool Turn::is_taken(const fs::path& base) {
    return path_exists(turn_file(base)) && !File::try_lock(turn_file(base));
}

} // namespace gpuenv::prefix
