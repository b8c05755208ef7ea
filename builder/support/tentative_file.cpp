#include "support/tentative_file.hpp"

#include "common/error.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace gpuenv {
namespace {

// A signal's handler has no other way to these.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
std::atomic<const char*> pending_file = nullptr;
std::atomic<const char*> pending_original = nullptr;
struct stat pending_status{};
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

bool take_back() {
    const char* file = pending_file.exchange(nullptr);
    if (file == nullptr) {
        return true;
    }
    struct stat now{};
    if (::stat(file, &now) == 0 &&
        (now.st_ino != pending_status.st_ino || now.st_size != pending_status.st_size ||
         now.st_mtim.tv_sec != pending_status.st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != pending_status.st_mtim.tv_nsec)) {
        ::unlink(pending_original);
        return false;
    }
    *pending_original.load() == '\0' ? ::unlink(file) : ::rename(pending_original, file);
    return true;
}

void take_back_and_end(int signal) {
    take_back();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

} // namespace

TentativeFile::TentativeFile(const fs::path& file, const std::function<std::string()>& contents,
                             const std::function<void()>& on_wait, std::function<void()> on_kept)
    : file_(full_path(file)), turn_(File::open(file_.parent_path())), on_kept_(std::move(on_kept)) {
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
    // It is written beside its place, so that its status is known before any signal can ask.
    const auto draft = file_.parent_path() / (".gpuenv-" + random_suffix());
    write_new_file(draft, bytes);
    if (exists) {
        fs::permissions(draft, fs::status(original_).permissions());
    }
    ::stat(draft.c_str(), &pending_status);
    pending_original = original_.c_str();
    pending_file = file_.c_str();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
        if (std::signal(signal, take_back_and_end) == SIG_IGN) {
            std::signal(signal, SIG_IGN);
        }
    }
    if (::rename(draft.c_str(), file_.c_str()) != 0) {
        pending_file = nullptr;
        throw system_error("replace", file_.string());
    }
}

TentativeFile::~TentativeFile() {
    if (!take_back()) {
        on_kept_();
    }
}

void TentativeFile::keep() {
    pending_file = nullptr;
    ::unlink(original_.c_str());
}

} // namespace gpuenv
