#include "probe/certificate.hpp"

#include <algorithm>
#include <array>

namespace gpuenv::probe {
namespace {

struct Cure {
    std::string_view code;
    std::string_view text;
};

constexpr auto cures = std::to_array<Cure>({
    {"bad-arguments", "see `gpuenv-probe --help`"},
    {"bad-output", "name another file, or remove that one"},
    {"bad-plan", "run the probe in the prefix's own bin/, name the prefix with --prefix, or rebuild it"},
    {"check-failed", "read the check's last output above; if it names a package, pin another release of it"},
    {"driver-failed", "run `nvidia-smi` and read `dmesg`; a machine with NVSwitch also needs its fabric "
                      "manager running"},
    {"driver-incomplete",
     "install or mount the whole driver: libnvidia-ptxjitcompiler belongs beside libcuda"},
    {"driver-mismatch", "reboot after a driver upgrade, and take any cuda-compat folder off LD_LIBRARY_PATH"},
    {"driver-too-old", "upgrade the NVIDIA driver, or rebuild with this driver in the recipe's `target`"},
    {"files-changed", "add the change to the recipe and rebuild; the lock no longer describes this prefix"},
    {"gpu-not-tried", "run `gpuenv-probe --certify gpu` on the machine that will do the work"},
    {"host-library", "take its folder off LD_LIBRARY_PATH; if it is not there, the prefix lacks this "
                     "library, so add its package to the recipe"},
    {"import-failed", "pin releases that work together, or set `as-of` to a date when they did"},
    {"import-order", "use these packages in separate processes, or pin other releases"},
    {"library-failed", "rebuild the environment; `gpuenv why RECIPE SONAME` shows who provides a library"},
    {"moved-prefix", "run `gpuenv build` on its recipe again, or unpack its pack here"},
    {"no-device", "attach a GPU (a GPU runtime in a notebook, `--gpus all` for a container), and check "
                  "CUDA_VISIBLE_DEVICES"},
    {"no-driver", "install the NVIDIA driver; start a container with `--gpus all`, or give a notebook a GPU "
                  "runtime"},
    {"no-kernel", "rebuild with this GPU in the recipe's `target`, so that releases with its kernels are "
                  "chosen"},
    {"out-of-memory", "stop what else is using this GPU, or choose another with CUDA_VISIBLE_DEVICES"},
    {"stub-driver",
     "take the stubs folder off LD_LIBRARY_PATH and out of ld.so.conf; it is only for linking"},
    {"timeout", "raise --timeout on a slow machine; if `nvidia-smi` hangs too, the driver is stuck"},
    {"wrong-result",
     "do not trust this GPU with this library: try another GPU to tell faulty hardware from a "
     "faulty release"},
});

} // namespace

std::string cure(std::string_view code) {
    const auto found = std::ranges::find(cures, code, &Cure::code);
    return found == cures.end() ? "" : std::string(found->text);
}

void Check::conclude(Status result, const std::string& result_code, const std::string& reason) {
    status = result;
    code = result_code;
    detail = reason;
    hint = cure(code);
}

std::string Check::title() const {
    return gpu ? name + " on GPU " + std::to_string(*gpu) : name;
}

std::string Driver::cuda_release() const {
    return cuda == 0 ? "" : std::to_string(cuda / 1000) + "." + std::to_string(cuda % 1000 / 10);
}

void Certificate::add(Check check) {
    if (check.status == Status::Failed) {
        add(Finding{Severity::Error, check.code, check.title() + ": " + check.detail, check.file,
                    check.hint});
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
    return std::ranges::find(checks, Status::Failed, &Check::status) != checks.end();
}

std::string to_string(Level level) {
    return std::array{"linked", "loaded", "gpu"}.at(static_cast<std::size_t>(level));
}

std::string to_string(Status status) {
    return std::array{"passed", "failed", "not run"}.at(static_cast<std::size_t>(status));
}

std::string to_string(Severity severity) {
    return std::array{"error", "warning", "note"}.at(static_cast<std::size_t>(severity));
}

} // namespace gpuenv::probe
