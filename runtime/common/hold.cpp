#include "common/hold.hpp"

#include "common/inventory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace gpuenv::common {
namespace {

// F_OFD_GETLK and F_OFD_SETLKW, which the headers for glibc 2.17 lack.
constexpr int test_lock = 36;
constexpr int await_lock = 38;

struct flock byte_of(Hold hold, Lock lock) {
    struct flock range{};
    range.l_type = lock == Lock::none ? F_UNLCK : lock == Lock::shared ? F_RDLCK : F_WRLCK;
    range.l_start = static_cast<off_t>(hold);
    range.l_len = 1;
    return range;
}

} // namespace

void set_lock(int record, Hold hold, Lock lock) {
    auto range = byte_of(hold, lock);
    while (::fcntl(record, await_lock, &range) != 0 && errno == EINTR) {
    }
}

bool is_held(const fs::path& prefix, Hold hold) {
    const int record = ::open((prefix / record_file).c_str(), O_RDONLY | O_CLOEXEC);
    if (record < 0) {
        return false;
    }
    auto range = byte_of(hold, Lock::exclusive);
    const bool held = ::fcntl(record, test_lock, &range) == 0 && range.l_type != F_UNLCK;
    ::close(record);
    return held;
}

} // namespace gpuenv::common
