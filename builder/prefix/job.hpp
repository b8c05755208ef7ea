#pragma once

#include "prefix/record.hpp"

namespace gpuenv::prefix {

/// A job's hold on the prefix that it starts in. No build swaps the prefix between this object's creation
/// and start(), and none removes its files while the job, or a child that inherits its open files, runs.
class Job {
public:
    /// Refuses a folder that is no prefix, or one that was moved.
    explicit Job(const fs::path& prefix);

    const Record& record() const { return record_; }
    /// Hands the hold on to the program that this process is about to become.
    void start(bool may_be_replaced);

private:
    std::optional<File> hold_;
    Record record_;
};

} // namespace gpuenv::prefix
