// A recipe that worked once breaks when a package that it does not pin moves on. The releases of the
// day of its newest pin are the ones that its author most likely had.
#pragma once

#include "driver/trial.hpp"

namespace gpuenv::driver {

class Drift {
public:
    /// Throws the failure when there is no such day to go back to.
    Drift(NotCertified failure, lock::Lock broken, const recipe::Spec& spec, pypi::Indexes& indexes);

    Timestamp day() const { return day_; }
    std::string announcement() const;
    /// What to tell the user of the pins of that day. Throws when they are the same.
    Finding repaired_by(const lock::Lock& lock) const;
    /// Throws the first failure, with what came of the repair.
    [[noreturn]] void give_up(const Error& error);

private:
    NotCertified failure_;
    lock::Lock broken_;
    certify::Check import_;
    Timestamp day_ = 0;
};

} // namespace gpuenv::driver
