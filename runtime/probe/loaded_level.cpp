#include "probe/cuda/kernels.hpp"
#include "probe/cuda/lazy_parts.hpp"
#include "probe/levels.hpp"

namespace gpuenv::probe {
namespace {

Check try_import(Runner& runner, const PlannedImport& planned) {
    Check check{Level::loaded, "import", "import " + planned.module, planned.package};
    Job job = runner.python({"import", planned.module});
    job.failure_code = Code::import_failed;
    runner.run(check, job);
    return check;
}

Check try_order(Runner& runner, const Check& first_alone, const PlannedImport& first,
                const Check& second_alone, const PlannedImport& second) {
    Check check{Level::loaded, "import-order", "import " + first.module + ", then " + second.module,
                second.package};
    for (const Check* alone : {&first_alone, &second_alone}) {
        if (alone->status != Status::passed) {
            check.conclude(Status::not_run, alone->code, alone->name + " did not pass alone");
            return check;
        }
    }
    Job job = runner.python({"import", first.module, second.module});
    job.failure_code = Code::import_order;
    runner.run(check, job);
    return check;
}

void check_imports(const std::vector<PlannedImport>& imports, Runner& runner, Certificate& certificate) {
    std::vector<Check> alone;
    for (const PlannedImport& planned : imports) {
        alone.push_back(try_import(runner, planned));
        certificate.add(alone.back());
    }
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
            Check forward = try_order(runner, alone[a], imports[a], alone[b], imports[b]);
            Check backward = try_order(runner, alone[b], imports[b], alone[a], imports[a]);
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

Check try_library(const Plan& plan, Runner& runner, const PlannedLibrary& library) {
    Check check{Level::loaded, "library", "open " + library.soname, library.package};
    Job job = opening_job(plan, runner, library);
    job.failure_code = Code::library_failed;
    runner.run(check, job);
    if (check.status == Status::passed) {
        check.detail = plan.prefix.empty() ? library.path.string() : library.package;
    } else if (check.code == job.failure_code && plan.prefix.empty()) {
        check.hint = "put all of this CUDA's library folders on LD_LIBRARY_PATH, or reinstall it";
    }
    return check;
}

} // namespace

void check_loaded_level(const Plan& plan, Runner& runner, Certificate& certificate) {
    check_imports(plan.imports, runner, certificate);
    for (const PlannedLibrary& library : plan.libraries) {
        certificate.add(try_library(plan, runner, library));
    }
    for (const PlannedScript& script : plan.loaded_checks) {
        Check check{Level::loaded, "framework", "check " + script.package, script.package};
        runner.run(check, runner.script(script));
        certificate.add(check);
    }
    for (const std::string& command : plan.run) {
        Check check{Level::loaded, "run", command};
        runner.run(check, runner.shell(command));
        certificate.add(check);
    }
}

} // namespace gpuenv::probe
