#include "probe/runner.hpp"

#include "common/activation.hpp"
#include "probe/mappings.hpp"
#include "probe/stand_in.hpp"
#include "probe/worker.hpp"

#include <algorithm>
#include <csignal>

namespace gpuenv::probe {
namespace {

constexpr const char* agent_source =
#include "embedded/agent.py.inc"
    ;
constexpr const char* evidence_source =
#include "embedded/evidence.py.inc"
    ;

Variables child_environment(const Plan& plan) {
    Variables environment = plan.env;
    environment.merge(all_variables());
    // Unlike -B, this reaches the interpreters that checks and commands start.
    environment["PYTHONDONTWRITEBYTECODE"] = "1";
    return environment;
}

std::string last_words(const Exit& exit, std::size_t lines) {
    return last_lines(trim(exit.errors).empty() ? exit.output : exit.errors, lines);
}

std::string with_last_words(const std::string& text, const Exit& exit, std::size_t lines) {
    return std::string(trim(text + "\n" + last_words(exit, lines)));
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
    return with_last_words(how, exit, 8);
}

} // namespace

Runner::Runner(const Plan& plan, const Inventory& inventory, const Options& options, Certificate& certificate)
    : plan_(plan), certificate_(certificate), timeout_(options.timeout), program_(own_path()),
      environment_(child_environment(plan)), origins_(plan, inventory, environment_, certificate) {
    if (!plan.code.empty()) {
        environment_["GPUENV_PROBE_PROJECT"] = "1";
    }
    const auto parent = temporary_parent(environment_);
    if (!parent) {
        return;
    }
    const fs::path& scratch = scratch_.emplace(*parent, "gpuenv-checks").path();
    if (options.cache_bytecode) {
        environment_["GPUENV_PROBE_BYTECODE"] = scratch / "bytecode";
    }
    // A container with a read-only root has only /dev/shm, where compilers do not look.
    if (*parent != full_path("/tmp")) {
        environment_["TMPDIR"] = *parent;
    }
}

Job Runner::python(const Strings& task) const {
    Strings arguments{plan_.python.value(), "-B", "-c", agent_source, evidence_source};
    arguments.insert(arguments.end(), task.begin(), task.end());
    return {.command = {arguments, environment_}, .may_use_stand_in = task.front() != "open"};
}

Job Runner::script(const PlannedScript& script) const {
    Job job = python({"script", script.python});
    job.must_finish = false;
    // JIT compilers keep their caches in the home folder, which may be read-only, or hold an earlier answer.
    if (scratch_) {
        job.command.variables.emplace("PYTHONUSERBASE", value_of(environment_, "HOME") + "/.local");
        job.command.variables["HOME"] = scratch_->path();
        job.command.variables.erase("XDG_CACHE_HOME");
    }
    return job;
}

Job Runner::shell(const std::string& command) const {
    const auto activation =
        common::Activation::of(plan_.prefix, path_exists(plan_.prefix / common::nvcc_file), plan_.env);
    return {.command = {{"/bin/sh", "-c", command}, activation.applied_to(environment_)},
            .must_finish = false};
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
            append_to_path(job.command.variables, "LD_LIBRARY_PATH", other.path.parent_path());
        }
    }
    return job;
}

bool Runner::lacks_only_driver(const std::string& error) const {
    Strings missing;
    for (const std::string& line : words(error, "\n")) {
        const std::size_t end = line.find(": cannot open shared object file");
        const Strings parts = words(line.substr(0, end), " /'\"(");
        if (end != std::string::npos && !parts.empty()) {
            missing.push_back(parts.back());
        }
    }
    return !certificate_.host.driver && !missing.empty() &&
           std::ranges::all_of(missing, [&](const std::string& name) {
               return any_glob_matches(plan_.driver_patterns, name);
           });
}

void Runner::judge_exit(Check& check, const Job& job, const Exit& exit, const Report& report) const {
    const std::string error(trim(report.text("error")));
    const Code code = code_named(report.text("code"));
    if (exit.timed_out) {
        check.conclude(Status::failed, Code::timeout,
                       with_last_words("no answer in " + std::to_string(timeout_.count()) + " s", exit, 3));
    } else if (exit.succeeded() && (!job.must_finish || !report.lines("done").empty())) {
        check.status = Status::passed;
        check.detail = job.must_finish ? report.text("detail") : last_lines(exit.output, 1);
    } else if (const std::string cause =
                   error.empty() ? last_words(exit, exit.signal == SIGABRT ? 2 : 1) : error;
               code == Code::none && (exit.signal == 0 || exit.signal == SIGABRT) &&
               lacks_only_driver(cause)) {
        // cuDNN 8 aborts when one of its parts cannot find the driver, and may add a line of advice.
        check.conclude(Status::not_run, Code::no_driver, "needs the NVIDIA driver: " + cause);
    } else {
        check.conclude(Status::failed, code == Code::none ? job.failure_code : code,
                       error.empty() ? describe_death(exit) : with_log(error, exit));
    }
}

void Runner::read_evidence(Check& check, const Report& report) const {
    const auto in_prefix = [&](const std::string& file) {
        const fs::path path = file.empty() ? fs::path() : full_path(file);
        return plan_.contains(path) ? path.lexically_relative(plan_.prefix).string() : "";
    };
    for (const std::string& line : report.lines("lack")) {
        Strings fields = split(line, '\t');
        fields.resize(4);
        if (const auto lack = Lack::of(fields[0], fields[1], in_prefix(fields[2]), in_prefix(fields[3]))) {
            check.lacks.push_back(*lack);
        }
    }
    check.missed = report.lines("missed");
    for (const std::string& file : report.lines("frame")) {
        add_once(check.traceback, in_prefix(file));
    }
}

Report Runner::run(Check& check, Job job) {
    Check second = check;
    Report report = run_once(check, job);
    const auto parent =
        check.code == Code::no_driver && job.may_use_stand_in ? temporary_parent(environment_) : std::nullopt;
    if (!parent) {
        return report;
    }
    const StandInDriver driver(*parent, plan_.driver_symbols);
    append_to_path(job.command.variables, "LD_LIBRARY_PATH", driver.folder());
    Report second_report = run_once(second, job, driver.folder());
    // Code that has been told that there is no device may well give up, and that proves nothing.
    const bool lacks_python = std::ranges::any_of(second.lacks, [](const Lack& lack) {
        return lack.kind == Lack::Kind::module || (lack.kind == Lack::Kind::name && !lack.holder.empty());
    });
    if (second.status == Status::not_run ||
        (second.status == Status::failed && !lacks_python &&
         (driver.was_called() || contains(second.detail, driver.folder().native())))) {
        return report;
    }
    check = std::move(second);
    check.used_stand_in_driver = true;
    check.detail += check.detail.empty() ? "" : check.status == Status::passed ? ", " : "\n";
    check.detail += "with a stand-in driver";
    certificate_.add(Finding::note(Code::stand_in_driver,
                                   "this machine has no NVIDIA driver, so what needs one ran "
                                   "against a stand-in that reports no device"));
    return second_report;
}

Report Runner::run_once(Check& check, Job job, const fs::path& ignored) {
    // Only the host's shell runs as it is.
    const std::string emulator = value_of(environment_, "GPUENV_EMULATOR");
    if (!emulator.empty()) {
        Strings& arguments = job.command.arguments;
        if (arguments.front() == "/bin/sh") {
            check.conclude(Status::not_run, Code::emulated, "commands are not run through an emulator");
            return Report("");
        }
        arguments.insert(arguments.begin(), emulator);
        certificate_.add(Finding::note(Code::emulated, "the checks ran through " + emulator +
                                                           ", on another kind of processor"));
    }
    const LoaderLog log(job.command.variables);
    const Exit exit = run_process(job.command, timeout_);
    Report report(exit.report);
    judge_exit(check, job, exit, report);
    if (!emulator.empty() && check.status == Status::failed && (exit.signal != 0 || exit.timed_out)) {
        check.conclude(Status::failed, Code::emulated, check.detail);
    }
    read_evidence(check, report);
    for (const std::string& module : report.lines("online")) {
        check.is_partial = true;
        certificate_.add(
            Finding::warning(Code::needs_network,
                             "importing " + module + " downloads something, so it was checked only that far",
                             "import it once where there is a network, before a job that has none"));
    }

    const auto without_ignored = [&](std::set<fs::path> files) {
        std::erase_if(files, [&](const fs::path& file) { return file.parent_path() == ignored; });
        return files;
    };
    const std::set<fs::path> in_memory = without_ignored(executable_files(report.lines("map")));
    std::vector<ProgramFiles> programs = log.programs();
    if (in_memory.empty() && programs.empty() && check.status == Status::passed) {
        check.is_partial = true;
        certificate_.add(Finding::warning(Code::libraries_unknown,
                                          check.title() + ": could not see which libraries it loaded",
                                          "unset LD_DEBUG, and set TMPDIR to a writable folder"));
    }
    std::set<fs::path> intruders = origins_.intruders(in_memory, false);
    for (ProgramFiles& program : programs) {
        // A library that would not load matters only where it may explain a failure.
        if (check.status == Status::failed) {
            program.loaded.merge(program.rejected);
        }
        const bool host_program =
            std::ranges::none_of(program.loaded, [&](const fs::path& file) { return plan_.contains(file); });
        intruders.merge(origins_.intruders(without_ignored(program.loaded), host_program));
    }
    if (!intruders.empty()) {
        const std::string earlier = check.status == Status::passed ? "" : "\n" + check.detail;
        check.conclude(Status::failed, Code::host_library,
                       "loaded the host's " + join({intruders.begin(), intruders.end()}, ", ") + earlier);
        check.file = *intruders.begin();
    }
    return report;
}

} // namespace gpuenv::probe
