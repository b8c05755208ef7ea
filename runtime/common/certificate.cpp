#include "common/certificate.hpp"

#include <algorithm>
#include <array>

namespace gpuenv::probe {
namespace {

struct Cure {
    Code code = Code::none;
    std::string_view text;
};

constexpr auto cures = std::to_array<Cure>({
    {Code::bad_arguments, "see `gpuenv-probe --help`"},
    {Code::bad_output, "name another file, or remove that one"},
    {Code::bad_plan, "run the probe in the prefix's own bin/, name the prefix with --prefix, or rebuild it"},
    {Code::cannot_compile,
     "a guess: if the output above names the GPU, a release for a later CUDA may know it"},
    {Code::emulated, "build with `--certify linked`, and run the prefix's probe on a host of the target"},
    {Code::cpu_only, "ask for a framework's GPU build; `gpuenv-probe --system` checks the host alone"},
    {Code::gpu_busy, "run `gpuenv certify` when a GPU is free, or choose one with CUDA_VISIBLE_DEVICES"},
    {Code::check_failed, "a guess: if the output above names a package, another release of it may work"},
    {Code::driver_failed, "run `nvidia-smi` and read `dmesg`; a machine with NVSwitch also needs its fabric "
                          "manager running"},
    {Code::driver_incomplete,
     "install or mount the whole driver: libnvidia-ptxjitcompiler belongs beside libcuda"},
    {Code::driver_mismatch,
     "reboot after a driver upgrade, and take any cuda-compat folder off LD_LIBRARY_PATH"},
    {Code::driver_too_old, "upgrade the NVIDIA driver, or rebuild with this driver in the recipe's `target`"},
    {Code::files_changed,
     "add the change to the recipe and rebuild; the lock no longer describes this prefix"},
    {Code::gpu_not_tried, "run `gpuenv-probe --certify gpu` on the machine that will do the work"},
    {Code::host_library, "take its folder off LD_LIBRARY_PATH; if it is not there, the prefix lacks this "
                         "library, so add its package to the recipe"},
    {Code::import_failed,
     "a guess: `gpuenv build` on a recipe of these packages looks for releases that work"},
    {Code::import_order, "use these packages in separate processes; a guess: other releases may not clash"},
    {Code::library_failed,
     "a guess: another release of its package may open; `gpuenv why RECIPE SONAME` names that package"},
    {Code::moved_prefix, "run `gpuenv build` on its recipe again, or unpack its pack here"},
    {Code::no_device, "attach a GPU (a GPU runtime in a notebook, `--gpus all` for a container), and check "
                      "CUDA_VISIBLE_DEVICES"},
    {Code::no_driver,
     "install the NVIDIA driver; start a container with `--gpus all`, or give a notebook a GPU "
     "runtime"},
    {Code::no_kernel, "rebuild with this GPU in the recipe's `target`, so that releases with its kernels are "
                      "chosen"},
    {Code::out_of_memory, "stop what else is using this GPU, or choose another with CUDA_VISIBLE_DEVICES"},
    {Code::stand_in_driver, "run `gpuenv-probe` on a machine with the NVIDIA driver to try the real one"},
    {Code::stub_driver,
     "take the stubs folder off LD_LIBRARY_PATH and out of ld.so.conf; it is only for linking"},
    {Code::timeout, "raise --timeout on a slow machine; if `nvidia-smi` hangs too, the driver is stuck"},
    {Code::wrong_result,
     "do not trust this GPU with this library: try another GPU to tell faulty hardware from a "
     "faulty release"},
});

} // namespace

std::string cure(Code code) {
    const auto found = std::ranges::find(cures, code, &Cure::code);
    return found == cures.end() ? "" : std::string(found->text);
}

std::optional<Lack> Lack::of(std::string_view kind, std::string name, std::string holder, std::string asker) {
    const auto found = std::ranges::find(kind_names, kind);
    if (found == kind_names.end()) {
        return std::nullopt;
    }
    return Lack{static_cast<Kind>(found - kind_names.begin()), std::move(name), std::move(holder),
                std::move(asker)};
}

void Check::conclude(Status result, Code result_code, const std::string& reason) {
    status = result;
    code = result_code;
    detail = reason;
    hint = cure(code);
}

std::string Check::title() const {
    return gpu ? name + " on GPU " + std::to_string(*gpu) : name;
}

Finding Check::finding() const {
    return {Severity::error, code, title() + ": " + detail, file, hint};
}

std::string Driver::cuda_release() const {
    return cuda == 0 ? "" : std::to_string(cuda / 1000) + "." + std::to_string(cuda % 1000 / 10);
}

void Certificate::add(Check check) {
    if (check.status == Status::failed) {
        add(check.finding());
    }
    checks.push_back(std::move(check));
}

void Certificate::add(Finding finding) {
    if (finding.hint.empty()) {
        finding.hint = cure(finding.code);
    }
    if (std::ranges::find(findings, finding) == findings.end()) {
        findings.push_back(std::move(finding));
    }
}

bool Certificate::has_failures() const {
    return std::ranges::find(checks, Status::failed, &Check::status) != checks.end();
}

std::set<std::size_t> Certificate::tried_gpus() const {
    std::set<std::size_t> tried;
    for (const Check& check : checks) {
        if (check.gpu && check.status == Status::passed) {
            tried.insert(*check.gpu);
        }
    }
    return tried;
}

std::string to_string(Level level) {
    return level_names.at(static_cast<std::size_t>(level));
}

std::string to_string(Status status) {
    return status_names.at(static_cast<std::size_t>(status));
}

std::optional<Level> parse_level(std::string_view name) {
    const auto index = std::ranges::find(level_names, name) - level_names.begin();
    return has(level_names, name) ? std::optional(static_cast<Level>(index)) : std::nullopt;
}

} // namespace gpuenv::probe
