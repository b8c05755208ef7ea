#include "probe/cuda/workloads.hpp"
#include "probe/levels.hpp"

#include <algorithm>

namespace gpuenv::probe {
namespace {

struct Step {
    Check check;
    Job job;
    /// Run once with every GPU visible, rather than once on each.
    bool collective = false;
    /// The major version of the CUDA it is built on; 0 when unknown.
    std::uint64_t cuda_major = 0;
};

/// Only some sonames carry the toolkit's major version; the others count their own releases.
std::uint64_t cuda_major_of(const PlannedLibrary& library) {
    if (!any_glob_matches({"cudart", "cublas", "nvrtc", "nvjitlink", "cupti"}, library.name)) {
        return 0;
    }
    const std::string version = after(library.soname, ".so.").value_or("");
    return parse_number(version.substr(0, version.find('.'))).value_or(0);
}

std::vector<Step> gpu_steps(const Plan& plan, const Runner& runner) {
    // With two CUDAs in one environment, only the older is certain to be needed by everything.
    std::set<std::uint64_t> majors;
    for (const PlannedLibrary& library : plan.libraries) {
        majors.insert(cuda_major_of(library));
    }
    majors.erase(0);
    const std::uint64_t oldest = majors.empty() ? 0 : *majors.begin();

    std::vector<Step> steps{{{Level::gpu, "kernel", "PTX kernel"}, runner.worker({"kernel"})}};
    for (const PlannedLibrary& library : plan.libraries) {
        if (const cuda::Workload* workload = cuda::find_workload(library.name)) {
            steps.push_back({{Level::gpu, "library", library.soname, library.package},
                             runner.worker("compute", library),
                             workload->collective,
                             std::max(oldest, cuda_major_of(library))});
        }
    }
    for (Step& step : steps) {
        if (step.check.kind == "kernel" || step.check.name.starts_with("libnvrtc")) {
            bypass_compile_cache(step.job);
        }
    }
    for (const PlannedScript& script : plan.gpu_checks) {
        steps.push_back({{Level::gpu, "framework", script.package, script.package},
                         runner.script(script),
                         false,
                         oldest});
    }
    return steps;
}

/// Libraries answer an old driver with a bare "not initialised", and frameworks pass on the runtime's text.
void explain(Check& check, std::uint64_t cuda_major, const Driver& driver) {
    if (check.code != Code::check_failed && check.code != Code::driver_too_old) {
        return;
    }
    if (driver.cuda != 0 && cuda_major > driver.cuda / 1000) {
        check.conclude(Status::failed, Code::driver_too_old,
                       "needs CUDA " + std::to_string(cuda_major) + ", and the driver supports up to " +
                           driver.cuda_release() + "\n" + check.detail);
    } else if (any_glob_matches(
                   {"*driver version is insufficient*", "*compiled with an unsupported toolchain*"},
                   check.detail)) {
        check.conclude(Status::failed, Code::driver_too_old, check.detail);
    } else if (any_glob_matches({"*no kernel image is available*", "*CUDA_ERROR_NO_BINARY_FOR_GPU*"},
                                check.detail)) {
        check.conclude(Status::failed, Code::no_kernel, check.detail);
    } else if (any_glob_matches(
                   {"*out of memory*", "*_OUT_OF_MEMORY*", "*_ALLOC_FAILED*", "*OOM when allocating*"},
                   check.detail)) {
        check.conclude(Status::failed, Code::out_of_memory, check.detail);
    } else if (contains(check.detail, "busy or unavailable")) {
        check.conclude(Status::failed, Code::gpu_busy, check.detail);
    }
}

Check attempt(Step step, Runner& runner, const Host& host) {
    if (step.check.gpu) {
        step.job.command.variables["CUDA_VISIBLE_DEVICES"] = host.gpus.at(*step.check.gpu).selector;
    }
    runner.run(step.check, step.job);
    explain(step.check, step.cuda_major, host.driver.value());
    return step.check;
}

} // namespace

bool check_gpu_level(const Plan& plan, const std::vector<std::size_t>& gpus, bool may_yield, Runner& runner,
                     Certificate& certificate) {
    const std::vector<Step> steps = gpu_steps(plan, runner);
    bool any_hung = false;
    bool yielded = false;
    const auto run = [&](Step step, bool hung) {
        if (hung) {
            step.check.conclude(Status::not_run, Code::timeout, "the PTX kernel did not return");
        } else if (!yielded) {
            step.check = attempt(step, runner, certificate.host);
            yielded =
                may_yield && (step.check.code == Code::out_of_memory || step.check.code == Code::gpu_busy);
        }
        if (yielded) {
            step.check.conclude(Status::not_run, Code::gpu_busy, "not tried: the GPU is busy");
        }
        certificate.add(step.check);
        return step.check;
    };
    for (const std::size_t gpu : gpus) {
        // A GPU that hangs on the plainest kernel would take the full time limit for every other check too.
        bool hung = false;
        for (Step step : steps) {
            if (!step.collective) {
                step.check.gpu = gpu;
                const Check check = run(step, hung);
                hung = hung || (check.kind == "kernel" && check.code == Code::timeout);
            }
        }
        any_hung = any_hung || hung;
    }
    for (const Step& step : steps) {
        if (step.collective) {
            run(step, any_hung);
        }
    }
    return !yielded;
}

void skip_gpu_level(const Plan& plan, const Runner& runner, const std::string& reason,
                    Certificate& certificate) {
    for (Step& step : gpu_steps(plan, runner)) {
        step.check.conclude(Status::not_run, Code::gpu_not_tried, reason);
        certificate.add(step.check);
    }
}

} // namespace gpuenv::probe
