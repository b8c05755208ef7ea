#include "probe/gpu_trial.hpp"

#include "probe/host.hpp"
#include "probe/levels.hpp"

namespace gpuenv::probe {

GpuTrial::GpuTrial(const Plan& plan, const Options& options, Runner& runner, Certificate& certificate)
    : plan_(plan), options_(options), runner_(runner), certificate_(certificate),
      driver_(locate_driver(runner, certificate)) {
    if (options.one_gpu && options.certify != Level::loaded && options.only.empty()) {
        start();
    }
}

void GpuTrial::start() {
    if (std::exchange(started_, true) || driver_.status != Status::passed) {
        return;
    }
    driver_ = start_driver(runner_, certificate_);
    if (driver_.status != Status::passed) {
        return;
    }
    if (options_.one_gpu) {
        gpus_ = take_one_gpu(plan_, certificate_.host.gpus, runner_);
        return;
    }
    for (std::size_t i = 0; i < certificate_.host.gpus.size(); ++i) {
        gpus_.taken.push_back(i);
    }
}

std::optional<std::string> GpuTrial::obstacle() {
    if (certificate_.has_failures()) {
        return "level loaded failed";
    }
    if (options_.certify == Level::loaded) {
        return "stopped at level loaded, as asked";
    }
    start();
    // A machine without a GPU is not a broken one; a driver that is there and fails is.
    if (!options_.certify &&
        has(std::array{Code::no_driver, Code::stub_driver, Code::no_device}, driver_.code)) {
        driver_.status = Status::not_run;
        certificate_.add(Finding{driver_.code == Code::stub_driver ? Severity::warning : Severity::note,
                                 driver_.code, driver_.detail, driver_.file});
    }
    certificate_.add(driver_);
    if (driver_.status == Status::passed) {
        return std::nullopt;
    }
    return driver_.code == Code::no_device ? "no GPU is visible" : "there is no working driver";
}

void GpuTrial::fall_short(Code code, const std::string& reason) {
    Check check{Level::gpu, "result", "computing on a GPU"};
    if (options_.certify) {
        check.conclude(Status::failed, code, reason);
    } else {
        check.conclude(Status::not_run, Code::gpu_not_tried, reason);
        certificate_.add(Finding::note(Code::gpu_not_tried, "the GPU was not tried: " + reason, cure(code)));
    }
    certificate_.add(check);
}

bool GpuTrial::run() {
    if (const auto reason = obstacle()) {
        skip_gpu_level(plan_, runner_, *reason, certificate_);
        certificate_.add(Finding::note(
            Code::gpu_not_tried, "the GPU was not tried: " + *reason,
            certificate_.has_failures() ? "mend the errors above, then run the probe again" : ""));
        return false;
    }
    for (const Check& check : gpus_.untried) {
        certificate_.add(check);
    }
    if (gpus_.taken.empty() ||
        !check_gpu_level(plan_, gpus_.taken, options_.one_gpu && !options_.certify, runner_, certificate_)) {
        fall_short(Code::gpu_busy, !gpus_.taken.empty()                ? "it became busy"
                                   : certificate_.host.gpus.size() > 1 ? "every GPU is busy"
                                                                       : "it is busy");
        return false;
    }
    // The probe's own kernel speaks for the host alone.
    const bool computed = options_.system || std::ranges::any_of(certificate_.checks, [](const Check& check) {
                              return check.level == Level::gpu && check.status == Status::passed &&
                                     (check.kind == "library" || check.kind == "framework");
                          });
    if (!computed && !certificate_.has_failures()) {
        fall_short(Code::cpu_only,
                   "the environment has no CUDA library or framework that gpuenv can run on it");
    }
    return computed && !certificate_.has_failures();
}

} // namespace gpuenv::probe
