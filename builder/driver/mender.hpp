// Finds what to change after a trial. Each idea is an experiment: the problem is solved with that one change,
// every other pin staying where it can, and the check that failed is made again. Releases are searched by
// halves, from the one that the dates point to.
#pragma once

#include "driver/suspects.hpp"
#include "driver/trial.hpp"

namespace gpuenv::driver {

/// A build makes at most so many rounds of repair, and so many experiments in all.
constexpr int most_repair_rounds = 8;
constexpr int most_experiments = 40;

class Mender {
public:
    Mender(Supplies& supplies, const Course& course, Trial& trial)
        : supplies_(supplies), course_(course), trial_(trial) {}

    /// The repairs for another round, which has none if it is only to replace what experiments left of the
    /// prefix. Nothing when the trial has passed: a failure that nothing mends is thrown, with what was
    /// tried.
    std::optional<std::vector<lock::Repair>> after(Settled& settled, std::optional<NotCertified> failure);

private:
    enum class Outcome { impossible, same_error, other_error, passed };
    struct Experiment {
        Outcome outcome = Outcome::impossible;
        std::optional<lock::Repair> repair = {};
        std::string release = {}; ///< the one that the suspect came to, as a line of a recipe
    };

    resolve::Problem problem_from(const lock::Lock& lock) const;
    std::optional<Settled> settle(const resolve::Problem& problem);
    std::vector<lock::Repair> grant_wishes(Settled& settled, const certify::Certificate& certificate);
    std::optional<lock::Repair> restore_a_name(const Settled& settled,
                                               const certify::Certificate& certificate);
    static Outcome outcome_of(const certify::Check& before, const certify::Check& after);
    Experiment attempt(const Suspect& suspect, std::size_t change, const lock::Lock& broken,
                       const certify::Check& failed);
    Experiment search(const Suspect& suspect, const lock::Lock& broken, const certify::Check& failed);
    static bool is_convincing(const Experiment& experiment, const Suspect& suspect);
    lock::Repair cure(const Settled& settled, const NotCertified& failure, const certify::Check& failed);
    [[noreturn]] void refuse(const NotCertified& failure, const certify::Check& failed,
                             const Strings& account, const std::string& hint) const;

    Supplies& supplies_;
    const Course& course_;
    Trial& trial_;
    int rounds_ = 0;
    int experiments_ = 0;
    std::set<std::string> names_tried_;
};

/// After a source package has failed to build: an older Python, if the recipe allows one.
std::optional<lock::Repair> older_python_for(const Supplies& supplies, const resolve::Problem& problem,
                                             const lock::Lock& lock, const BuildFailed& failure);

} // namespace gpuenv::driver
