// A package of plain Python cannot change how the others link. So when a build only adds such packages, the
// others' archives are not opened, and the verdict on them is the one that the cache keeps from the last
// build.
#pragma once

#include "driver/passes.hpp"

namespace gpuenv::driver {

class Addition {
public:
    /// `before` is the lock of `prefix`.
    Addition(Supplies& supplies, const recipe::Recipe& recipe, fs::path prefix, fs::path probe,
             std::optional<lock::Lock> before);

    /// In place of link_pins(), for the first round's pins with all their groups. Nothing if more has
    /// changed. Only the new packages have files in the result.
    std::optional<Settled> link(const Course& course, const lock::Lock& chosen) const;

    /// For a later addition to the prefix, which now holds `settled`.
    void keep(const Settled& settled) const;

private:
    fs::path file_for(const lock::Lock& lock) const;
    std::optional<lock::Lock> with_what_was_learned(const Course& course, lock::Lock lock) const;
    bool keeps_all(const lock::Lock& lock) const;

    Supplies& supplies_;
    const recipe::Recipe& recipe_;
    fs::path prefix_;
    fs::path probe_;
    std::optional<lock::Lock> before_;
};

} // namespace gpuenv::driver
