#pragma once

#include "probe/options.hpp"
#include "probe/origins.hpp"
#include "probe/process.hpp"
#include "probe/report.hpp"

namespace gpuenv::probe {

/// A child to run, and how to read its result.
struct Job {
    Launch command;
    /// The code of a failure that nothing explains better.
    Code failure_code = Code::check_failed;
    /// The probe's own tasks report that they finished: a library that calls exit(0) has not passed.
    /// Scripts and commands pass by their status, and their last line is the detail.
    bool must_finish = true;
    /// If all that it lacks is the driver, it runs again with one that reports no device.
    bool may_use_stand_in = false;
};

/// The driver and NVRTC keep what they compile, and an answer from that cache would prove nothing.
inline void bypass_compile_cache(Job& job) {
    job.command.variables["CUDA_CACHE_DISABLE"] = "1";
}

/// Runs checks in child processes, and turns what happened to each into a result.
class Runner {
public:
    Runner(const Plan& plan, const Inventory& inventory, const Options& options, Certificate& certificate);

    /// A task of agent.py, in the prefix's interpreter.
    [[nodiscard]] Job python(const Strings& task) const;
    [[nodiscard]] Job script(const PlannedScript& script) const;
    [[nodiscard]] Job shell(const std::string& command) const;
    /// A task of worker.hpp, in a copy of this program.
    [[nodiscard]] Job worker(const Strings& task) const;
    [[nodiscard]] Job worker(const std::string& task, const PlannedLibrary& library) const;

    /// Fills in the result of `check`; adding it to the certificate is left to the caller.
    Report run(Check& check, Job job);

    /// Every child's environment.
    Variables& environment() { return environment_; }

private:
    /// What a child maps from `ignored` is not the environment's.
    Report run_once(Check& check, Job job, const fs::path& ignored = {});
    void read_evidence(Check& check, const Report& report) const;
    void judge_exit(Check& check, const Job& job, const Exit& exit, const Report& report) const;
    [[nodiscard]] bool lacks_only_driver(const std::string& error) const;

    const Plan& plan_;
    Certificate& certificate_;
    std::chrono::seconds timeout_;
    fs::path program_;
    Variables environment_;
    Origins origins_;
    std::optional<TempFolder> scratch_;
};

} // namespace gpuenv::probe
