// A job tells builds that it is running by locks on single bytes of its prefix's record. They belong to the
// open file, so they pass through exec to the job's children, end with the last of those, and follow the
// record when a rebuild moves it aside. Where the file system has no locks, no job is seen.
#pragma once

#include "common/files.hpp"

namespace gpuenv::common {

enum class Hold {
    gate,  ///< shared by the jobs that are starting; a swap takes it for itself
    files, ///< a job uses these files
    path,  ///< it has no sandbox, or writes among them, so they must stay where they are
};

enum class Lock { none, shared, exclusive };

/// Waits until the lock can be had. `record` is a descriptor of the prefix's record.
void set_lock(int record, Hold hold, Lock lock);
bool is_held(const fs::path& prefix, Hold hold);

} // namespace gpuenv::common
