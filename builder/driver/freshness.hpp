#pragma once

#include "driver/trial.hpp"
#include "support/json.hpp"

namespace gpuenv::driver {

/// Whether `prefix` holds what building the recipe with its present lock and sources would give.
bool is_current(const recipe::Recipe& recipe, const fs::path& prefix, const Variables& caller);

/// The same of the packages that it has, whatever the lock says now.
bool holds_its_packages(const recipe::Recipe& recipe, const fs::path& prefix, const Variables& caller);

/// Notes among a new prefix's items what the wheels of the lock's local folders were made from.
void note_sources(const SourceBuilds& builds, const lock::Lock& lock, std::vector<prefix::Item>& items);

/// PREFIX/.gpuenv/stamp holds a build's report under one key, a digest of all else that the report depends
/// on. So building again with nothing changed costs a comparison.
class Stamp {
public:
    Stamp(const recipe::Recipe& recipe, const Checking& checking, bool rebuild);

    /// The earlier report, if building would only repeat it. After a wait, that of the build which was waited
    /// for will do, whichever node of a job array it ran on.
    std::optional<Json> earlier_report(const fs::path& prefix);
    void write(const fs::path& prefix, const Json& report) const;

private:
    std::string key_of(const fs::path& prefix) const;

    const recipe::Recipe& recipe_;
    const Checking& checking_;
    bool may_repeat_;
    std::string inputs_;
    std::string host_;
    std::map<fs::path, std::string> first_seen_; ///< the build that each place had before any wait
};

} // namespace gpuenv::driver
