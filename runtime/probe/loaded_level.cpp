#include "probe/cuda/kernels.hpp"
#include "probe/cuda/lazy_parts.hpp"
#include "probe/levels.hpp"

namespace gpuenv::probe {
namespace {

bool carry(Check& check, const Strings& carried) {
    check.is_carried = has(carried, check.name);
    check.status = check.is_carried ? Status::passed : check.status;
    return check.is_carried;
}

Check try_order(Runner& runner, const Strings& carried, const Check& first_alone, const PlannedImport& first,
                const Check& second_alone, const PlannedImport& second) {
    Check check{Level::loaded, "import-order", "import " + first.module + ", then " + second.module,
                second.package};
    for (const Check* alone : {&first_alone, &second_alone}) {
        if (alone->status != Status::passed) {
            check.conclude(Status::not_run, alone->code, alone->name + " did not pass alone");
            return check;
        }
    }
    if (first_alone.is_carried && second_alone.is_carried && carry(check, carried)) {
        return check;
    }
    Job job = runner.python({"import", first.module, second.module});
    job.failure_code = Code::import_order;
    runner.run(check, job);
    return check;
}

void check_orders(const std::vector<PlannedImport>& imports, const std::vector<Check>& alone,
                  const Strings& carried, Runner& runner, Certificate& certificate) {
    const auto suggest = [](Check& check, const Check& reverse) {
        if (check.code == Code::import_order && reverse.status == Status::passed) {
            check.hint = "the other order works: " + reverse.name;
        }
    };
    for (std::size_t a = 0; a < imports.size(); ++a) {
        for (std::size_t b = a + 1; b < imports.size(); ++b) {
            if (!imports[a].native || !imports[b].native) {
                continue;
            }
            Check forward = try_order(runner, carried, alone[a], imports[a], alone[b], imports[b]);
            Check backward = try_order(runner, carried, alone[b], imports[b], alone[a], imports[a]);
            suggest(forward, backward);
            suggest(backward, forward);
            certificate.add(forward);
            certificate.add(backward);
        }
    }
}

Job opening_job(const Plan& plan, const Runner& runner, const PlannedLibrary& library) {
    Job job = plan.python
                  ? runner.python({"open", library.target(), library.name == "nvrtc" ? cuda::axpy_source : "",
                                   join(cuda::lazy_calls(library.name), " ")})
                  : runner.worker("open", library);
    for (const std::string& engine : cuda::engines_of(library.name, library.soname, plan.provided)) {
        job.command.arguments.push_back(engine);
    }
    bypass_compile_cache(job);
    return job;
}

void try_library(const Plan& plan, Runner& runner, Check& check, const PlannedLibrary& library) {
    Job job = opening_job(plan, runner, library);
    job.failure_code = Code::library_failed;
    runner.run(check, job);
    if (check.status == Status::passed) {
        check.detail = plan.prefix.empty() ? library.path.string() : library.package;
    } else if (check.code == job.failure_code && plan.prefix.empty()) {
        check.hint = "put all of this CUDA's library folders on LD_LIBRARY_PATH, or reinstall it";
    }
}

/// Importing a module that its package never imports alone may crash, which says nothing of the package.
void try_compiled(Runner& runner, Check& check, const PlannedNames& planned, Certificate& certificate) {
    Strings task{"compiled"};
    append(task, planned.names);
    Job job = runner.python(task);
    job.failure_code = Code::import_failed;
    const Report report = runner.run(check, job);
    Strings remarks = report.lines("remark");
    if (check.code == job.failure_code && report.lines("error").empty()) {
        remarks = {check.detail};
        check.conclude(Status::not_run, Code::part_failed, "one of them ended the process");
    }
    if (!remarks.empty()) {
        check.is_partial = true;
        remarks.resize(std::min<std::size_t>(remarks.size(), 5));
        certificate.add(Finding::note(Code::part_failed, "not all compiled modules of " + planned.package +
                                                             " can be imported\n" + join(remarks, "\n")));
    }
}

constexpr const char* code_reader_source =
#include "embedded/code_reader.py.inc"
    ;

void try_code(Runner& runner, Check& check, const Strings& entries, Certificate& certificate) {
    constexpr std::size_t most_shown = 10;
    Strings task{"code", code_reader_source};
    append(task, entries);
    Job job = runner.python(task);
    job.failure_code = Code::import_failed;
    Strings remarks = runner.run(check, job).lines("remark");
    if (remarks.size() > most_shown) {
        remarks[most_shown] = "and " + std::to_string(remarks.size() - most_shown) + " more";
        remarks.resize(most_shown + 1);
    }
    if (!remarks.empty()) {
        certificate.add(Finding::warning(
            Code::code_unmet,
            "the project's code will fail if it comes to these lines\n" + join(remarks, "\n"),
            "a guess: add the packages that have these modules, or pin releases that have these names"));
    }
}

void try_compiler(Runner& runner, Check& check, const PlannedCompile& planned, Certificate& certificate) {
    Job job = runner.script(planned.script);
    job.failure_code = Code::cannot_compile;
    job.command.variables["GPUENV_PROBE_GPUS"] = join(planned.gpus, " ");
    job.command.variables["CUDA_VISIBLE_DEVICES"] = "";
    bypass_compile_cache(job);
    runner.run(check, job);
    if (planned.optional && check.status == Status::failed) {
        Finding finding = check.finding();
        finding.severity = Severity::warning;
        certificate.add(finding);
        check.status = Status::not_run;
        check.detail = "it cannot, which matters only to code that asks it to";
    }
}

class LoadedLevel {
public:
    LoadedLevel(const Plan& plan, const Options& options, Runner& runner, Certificate& certificate)
        : plan_(plan), only_(options.only), carried_(options.carried), runner_(runner),
          certificate_(certificate) {}

    void run() {
        for (const PlannedImport& planned : plan_.imports) {
            make({Level::loaded, "import", "import " + planned.module, planned.package},
                 [&](Check& check) { run_python(check, "import", {planned.module}); });
        }
        if (only_.empty()) {
            check_orders(plan_.imports, std::vector(certificate_.checks), carried_, runner_, certificate_);
        }
        for (const PlannedLibrary& library : plan_.libraries) {
            make({Level::loaded, "library", "open " + library.soname, library.package},
                 [&](Check& check) { try_library(plan_, runner_, check, library); });
        }
        for (const PlannedNames& planned : plan_.compiled) {
            go_deeper({Level::loaded, "compiled", "compiled modules of " + planned.package, planned.package},
                      [&](Check& check) { try_compiled(runner_, check, planned, certificate_); });
        }
        for (const PlannedNames& planned : plan_.lazy) {
            go_deeper({Level::loaded, "lazy", "lazy names of " + planned.package, planned.package},
                      [&](Check& check) { run_python(check, "reach", planned.names); });
        }
        for (const PlannedScript& script : plan_.first_uses) {
            go_deeper({Level::loaded, "first-use", "use " + script.package, script.package},
                      [&](Check& check) { runner_.run(check, runner_.script(script)); });
        }
        for (const PlannedScript& script : plan_.loaded_checks) {
            make({Level::loaded, "framework", "check " + script.package, script.package},
                 [&](Check& check) { runner_.run(check, runner_.script(script)); });
        }
        for (const PlannedCompile& planned : plan_.compile_checks) {
            const std::string& package = planned.script.package;
            go_deeper({Level::loaded, "compile", "compile with " + package, package},
                      [&](Check& check) { try_compiler(runner_, check, planned, certificate_); });
        }
        if (!plan_.code.empty()) {
            make({Level::loaded, "code", "the project's code"},
                 [&](Check& check) { try_code(runner_, check, plan_.code, certificate_); });
        }
        for (const std::string& command : plan_.run) {
            make({Level::loaded, "run", command},
                 [&](Check& check) { runner_.run(check, runner_.shell(command)); });
        }
    }

private:
    using Step = std::function<void(Check&)>;

    void make(Check check, const Step& step) {
        if (only_.empty() || check.name == only_) {
            if (!carry(check, carried_)) {
                step(check);
            }
            certificate_.add(std::move(check));
        }
    }

    /// After a package has failed once, the same error would only come again.
    void go_deeper(const Check& planned, const Step& step) {
        make(planned, [&](Check& check) {
            const auto earlier = std::ranges::find_if(certificate_.checks, [&](const Check& each) {
                return each.package == check.package &&
                       (each.status == Status::failed ||
                        (each.kind == "import" && each.code == Code::no_driver));
            });
            if (earlier == certificate_.checks.end()) {
                step(check);
            } else {
                check.conclude(Status::not_run, earlier->code, earlier->name + " did not pass");
            }
        });
    }

    void run_python(Check& check, const std::string& task, Strings names) {
        names.insert(names.begin(), task);
        Job job = runner_.python(names);
        job.failure_code = Code::import_failed;
        runner_.run(check, job);
    }

    const Plan& plan_;
    const std::string& only_;
    const Strings& carried_;
    Runner& runner_;
    Certificate& certificate_;
};

} // namespace

void check_loaded_level(const Plan& plan, const Options& options, Runner& runner, Certificate& certificate) {
    LoadedLevel(plan, options, runner, certificate).run();
}

} // namespace gpuenv::probe
