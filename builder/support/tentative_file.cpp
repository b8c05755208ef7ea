#include "support/tentative_file.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace gpuenv {
namespace {

// A signal's handler has no other way to these.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
std::atomic<const char*> pending_file = nullptr;
std::atomic<const char*> pending_original = nullptr;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void take_back() {
    if (const char* file = pending_file.exchange(nullptr)) {
        *pending_original.load() == '\0' ? ::unlink(file) : ::rename(pending_original, file);
    }
}

void take_back_and_end(int signal) {
    take_back();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

} // namespace

TentativeFile::TentativeFile(const fs::path& file, const std::function<std::string()>& contents,
                             const std::function<void()>& on_wait)
    : file_(full_path(file)), turn_(File::open(file_.parent_path())) {
    if (::flock(turn_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        on_wait();
        ::flock(turn_.descriptor(), LOCK_EX);
    }
    const auto bytes = contents();
    const bool exists = path_exists(file_);
    if (exists) {
        original_ = file_.parent_path() / (".gpuenv-before-" + file_.filename().string());
        fs::copy_file(file_, original_, fs::copy_options::overwrite_existing);
        fs::last_write_time(original_, fs::last_write_time(file_));
    }
    pending_original = original_.c_str();
    pending_file = file_.c_str();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
        if (std::signal(signal, take_back_and_end) == SIG_IGN) {
            std::signal(signal, SIG_IGN);
        }
    }
    try {
        replace_file(file_, bytes);
        if (exists) {
            fs::permissions(file_, fs::status(original_).permissions());
        }
    } catch (...) {
        take_back();
        throw;
    }
}

TentativeFile::~TentativeFile() {
    take_back();
}

void TentativeFile::keep() {
    pending_file = nullptr;
    ::unlink(original_.c_str());
}

} // namespace gpuenv
