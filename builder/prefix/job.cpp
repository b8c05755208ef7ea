#include "prefix/job.hpp"

#include "common/hold.hpp"
#include "prefix/turn.hpp"

#include <fcntl.h>

namespace gpuenv::prefix {

using common::Hold;
using common::Lock;

Job::Job(const fs::path& prefix) {
    while (!hold_ || !hold_->is_in_place()) {
        if (!is_prefix(prefix) && Turn::is_taken(prefix)) {
            const Turn after_the_build(prefix, [] {});
        }
        if (!is_prefix(prefix)) {
            read_record(prefix); // which says why it cannot
        }
        hold_ = File::open(prefix / record_file);
        common::set_lock(hold_->descriptor(), Hold::gate, Lock::shared);
    }
    record_ = read_record(prefix);
    require_in_place(prefix, record_);
}

void Job::start(bool may_be_replaced) {
    const int record = hold_->descriptor();
    common::set_lock(record, Hold::files, Lock::shared);
    common::set_lock(record, Hold::path, may_be_replaced ? Lock::none : Lock::shared);
    common::set_lock(record, Hold::gate, Lock::none);
    // This copy stays open across exec. Its number is far from those that scripts redirect.
    constexpr int lowest_number = 100;
    ::fcntl(record, F_DUPFD, lowest_number);
}

} // namespace gpuenv::prefix
