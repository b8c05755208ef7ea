#include "probe/runner.hpp"

#include "probe/mappings.hpp"
#include "probe/worker.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

namespace gpuenv::probe {
namespace {

constexpr const char* agent_source =
#include "embedded/agent.py.inc"
    ;

Environment child_environment(const Plan& plan) {
    Environment environment = current_environment();
    for (const auto& [name, value] : plan.env) {
        environment[name] = value;
    }
    // Unlike -B, this reaches the interpreters that checks and commands start.
    environment["PYTHONDONTWRITEBYTECODE"] = "1";
    return environment;
}

std::string last_words(const Exit& exit, std::size_t lines) {
    return last_lines(trim(exit.errors).empty() ? exit.output : exit.errors, lines);
}

/// Libraries and frameworks often log the cause, and raise only its effect.
std::string with_log(const std::string& error, const Exit& exit) {
    const std::string log = last_lines(exit.errors, 5);
    return log.empty() ? error : error + "\nits last output:\n" + log;
}

std::string describe_death(const Exit& exit) {
    std::string how = "exited before it had finished";
    if (exit.signal != 0) {
        how = "crashed with signal " + std::to_string(exit.signal) + " (" + strsignal(exit.signal) + ")";
    } else if (exit.status != 0) {
        how = "exited with status " + std::to_string(exit.status);
    }
    return trim(how + "\n" + last_words(exit, 8));
}

} // namespace

Runner::Runner(const Plan& plan, const Inventory& inventory, std::chrono::seconds timeout,
               Certificate& certificate)
    : plan_(plan), certificate_(certificate), timeout_(timeout), program_(own_path()),
      environment_(child_environment(plan)), origins_(plan, inventory, environment_, certificate) {}

Job Runner::python(const Strings& task) const {
    Strings arguments{plan_.python.value(), "-B", "-c", agent_source};
    arguments.insert(arguments.end(), task.begin(), task.end());
    return {{arguments, environment_}};
}

Job Runner::script(const PlannedScript& script) const {
    Job job = python({"script", script.python});
    job.must_finish = false;
    return job;
}

Job Runner::shell(const std::string& command) const {
    Job job{.command = {{"/bin/sh", "-c", command}, environment_}, .must_finish = false};
    std::string& path = job.command.environment["PATH"];
    path = (plan_.prefix / "bin").string() + ":" + (path.empty() ? "/usr/bin:/bin" : path);
    return job;
}

Job Runner::worker(const Strings& task) const {
    Strings arguments{program_, std::string(worker_flag)};
    arguments.insert(arguments.end(), task.begin(), task.end());
    return {{arguments, environment_}};
}

Job Runner::worker(const std::string& task, const PlannedLibrary& library) const {
    if (plan_.contains(program_) || (plan_.prefix.empty() && library.searched)) {
        return worker({task, library.name, library.target()});
    }
    // Only the prefix's own copy of the probe has its library folders as a run path.
    Job job = worker({task, library.name, library.path});
    std::set<fs::path> folders;
    for (const PlannedLibrary& other : plan_.libraries) {
        if (folders.insert(other.path.parent_path()).second) {
            append_to_path(job.command.environment, "LD_LIBRARY_PATH", other.path.parent_path());
        }
    }
    return job;
}

bool Runner::lacks_only_driver(const std::string& error) const {
    Strings missing;
    for (const std::string& line : split(error, "\n")) {
        const std::size_t end = line.find(": cannot open shared object file");
        const Strings words = split(line.substr(0, end), " /'\"(");
        if (end != std::string::npos && !words.empty()) {
            missing.push_back(words.back());
        }
    }
    return !certificate_.host.driver && !missing.empty() &&
           std::ranges::all_of(
               missing, [&](const std::string& name) { return matches_any(plan_.driver_patterns, name); });
}

void Runner::judge_exit(Check& check, const Job& job, const Exit& exit, const Report& report) const {
    const std::string error = trim(report.text("error"));
    const std::string code = report.text("code");
    if (exit.timed_out) {
        check.conclude(
            Status::Failed, "timeout",
            trim("no answer in " + std::to_string(timeout_.count()) + " s\n" + last_words(exit, 3)));
    } else if (exit.succeeded() && (!job.must_finish || !report.lines("done").empty())) {
        check.status = Status::Passed;
        check.detail = job.must_finish ? report.text("detail") : last_lines(exit.output, 1);
    } else if (const std::string cause = error.empty() ? last_words(exit, 1) : error;
               code.empty() && (exit.signal == 0 || exit.signal == SIGABRT) && lacks_only_driver(cause)) {
        // cuDNN 8.5 aborts when one of its parts cannot find the driver.
        check.conclude(Status::NotRun, "no-driver", "needs the NVIDIA driver: " + cause);
    } else {
        check.conclude(Status::Failed, code.empty() ? job.failure_code : code,
                       error.empty() ? describe_death(exit) : with_log(error, exit));
    }
}

Report Runner::run(Check& check, Job job) {
    const LoaderLog log(job.command.environment);
    const Exit exit = run_process(job.command, timeout_);
    Report report(exit.report);
    judge_exit(check, job, exit, report);

    const std::set<fs::path> mapped = executable_files(report.lines("map"));
    std::vector<ProgramFiles> programs = log.programs();
    if (mapped.empty() && programs.empty() && check.status == Status::Passed) {
        certificate_.add(Finding{Severity::Warning, "libraries-unknown",
                                 check.title() + ": could not see which libraries it loaded", "",
                                 "unset LD_DEBUG, and set TMPDIR to a writable folder"});
    }
    std::set<fs::path> intruders = origins_.intruders(mapped, false);
    for (ProgramFiles& program : programs) {
        // A library that would not load matters only where it may explain a failure.
        if (check.status == Status::Failed) {
            program.loaded.merge(program.rejected);
        }
        const bool host_program =
            std::ranges::none_of(program.loaded, [&](const fs::path& file) { return plan_.contains(file); });
        intruders.merge(origins_.intruders(program.loaded, host_program));
    }
    if (!intruders.empty()) {
        const std::string earlier = check.status == Status::Passed ? "" : "\n" + check.detail;
        check.conclude(Status::Failed, "host-library",
                       "loaded the host's " + join({intruders.begin(), intruders.end()}, ", ") + earlier);
        check.file = *intruders.begin();
    }
    return report;
}

} // namespace gpuenv::probe
