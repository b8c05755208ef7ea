#include "probe/errors.hpp"
#include "probe/gpu_level.hpp"
#include "probe/host.hpp"
#include "probe/loaded_level.hpp"
#include "probe/options.hpp"
#include "probe/system_plan.hpp"
#include "probe/worker.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>

namespace gpuenv::probe {
namespace {

Certificate blank_certificate() {
    Certificate certificate;
    certificate.host = describe_host();
    const std::time_t now = std::time(nullptr);
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", std::gmtime(&now));
    certificate.time = text.data();
    return certificate;
}

/// Starts the driver if the GPU is to be tried, and returns the reason when it will not be.
std::optional<std::string> gpu_obstacle(const Options& options, Check driver, Runner& runner,
                                        Certificate& certificate) {
    if (certificate.has_failures()) {
        return "level loaded failed";
    }
    if (options.certify == Level::Loaded) {
        return "stopped at level loaded, as asked";
    }
    if (driver.status == Status::Passed) {
        driver = start_driver(runner, certificate);
    }
    // A machine without a GPU is not a broken one; a driver that is there and fails is.
    if (!options.certify && matches_any({"no-driver", "stub-driver", "no-device"}, driver.code)) {
        driver.status = Status::NotRun;
        certificate.add(Finding{driver.code == "stub-driver" ? Severity::Warning : Severity::Note,
                                driver.code, driver.detail, driver.file});
    }
    certificate.add(driver);
    if (driver.status == Status::Passed) {
        return std::nullopt;
    }
    return driver.code == "no-device" ? "no GPU is visible" : "there is no working driver";
}

Certificate certify(const Plan& plan, const Options& options) {
    Certificate certificate = blank_certificate();
    certificate.name = plan.name;
    certificate.prefix = plan.prefix;
    certificate.lock = plan.lock;

    if (const auto origin = options.system ? std::nullopt : common::moved_from(plan.prefix)) {
        certificate.level = Level::Linked;
        certificate.add(
            Finding{Severity::Error, "moved-prefix",
                    plan.prefix.string() + " was moved or copied from " + *origin + ", and works only there",
                    plan.prefix});
        return certificate;
    }
    const Inventory inventory = options.system ? Inventory() : Inventory::read(plan.prefix);
    if (!options.system && !options.skip_files) {
        inventory.compare(plan.prefix, certificate);
    }
    if (options.system && plan.libraries.empty()) {
        certificate.add(Finding{Severity::Warning, "no-libraries", "found no CUDA library on this host", "",
                                "set CUDA_HOME or LD_LIBRARY_PATH if there is a toolkit"});
    }
    if (options.certify == Level::Linked) {
        if (options.system) {
            throw Error("bad-arguments", "level linked is a build's result, so --system cannot have it");
        }
        certificate.level = Level::Linked;
        certificate.ok = true;
        return certificate;
    }
    Runner runner(plan, inventory, options.timeout, certificate);
    const Check driver = locate_driver(runner, certificate);
    check_loaded_level(plan, runner, certificate);
    certificate.level = certificate.has_failures() ? Level::Linked : Level::Loaded;

    if (const auto obstacle = gpu_obstacle(options, driver, runner, certificate)) {
        skip_gpu_level(plan, runner, *obstacle, certificate);
        certificate.add(
            Finding{Severity::Note, "gpu-not-tried", "the GPU was not tried: " + *obstacle, "",
                    certificate.has_failures() ? "mend the errors above, then run the probe again" : ""});
    } else {
        check_gpu_level(plan, runner, certificate);
        certificate.level = certificate.has_failures() ? Level::Loaded : Level::Gpu;
    }
    certificate.ok = !certificate.has_failures();
    return certificate;
}

bool write_file(const fs::path& path, const std::string& text) {
    std::ofstream file(path, std::ios::binary);
    file << text;
    file.close();
    return !file.fail();
}

/// Renames into place, so that a reader never sees half a certificate. A link or a device is written through.
bool save(const fs::path& path, const std::string& text) {
    std::error_code error;
    if (const auto status = fs::symlink_status(path, error);
        fs::exists(status) && !fs::is_regular_file(status)) {
        return write_file(path, text);
    }
    const fs::path partial = path.string() + "." + std::to_string(getpid());
    const bool saved = write_file(partial, text) && std::rename(partial.c_str(), path.c_str()) == 0;
    fs::remove(partial, error);
    return saved;
}

void refuse_to_overwrite(const fs::path& output) {
    if (std::error_code absent; !fs::is_regular_file(output, absent) || fs::is_empty(output, absent) ||
                                output.string().starts_with("/dev/std")) {
        return;
    }
    std::string start(512, '\0');
    std::ifstream(output).read(start.data(), static_cast<std::streamsize>(start.size()));
    if (!start.starts_with("{\n  \"format\": ") || !after(start, "\n  \"level\": ")) {
        throw Error("bad-output", output.string() + " is in the way, and is not a certificate");
    }
}

int run(const Options& options) {
    if (options.help) {
        std::fputs(std::string(usage()).c_str(), stdout);
        return 0;
    }
    const Plan plan = options.system
                          ? system_plan(current_environment())
                          : read_plan(options.prefix.value_or(own_path().parent_path().parent_path()));
    if (options.output) {
        refuse_to_overwrite(*options.output);
    }
    catch_interrupts();
    Certificate certificate = certify(plan, options);
    int status = certificate.ok ? 0 : 1;

    const fs::path output = options.output.value_or(plan.prefix / ".gpuenv/certificate.json");
    if ((options.output || !options.system) && !save(output, render_json(certificate))) {
        // Images and sandboxes are read-only, so only a file that was asked for has to be written.
        certificate.add(Finding{options.output ? Severity::Error : Severity::Note, "not-saved",
                                "cannot write " + output.string(), output,
                                "name a writable file with --output"});
        if (options.output) {
            certificate.ok = false;
            status = 2;
        }
    }
    const std::string text = options.json ? render_json(certificate) : render_table(certificate);
    std::fwrite(text.data(), 1, text.size(), stdout);
    return status;
}

void refuse(const std::string& code, const std::string& message, const Strings& arguments) {
    Certificate certificate = blank_certificate();
    certificate.add(Finding{Severity::Error, code, message});
    std::fputs(render_finding(certificate.findings.front()).c_str(), stderr);
    if (std::ranges::find(arguments, "--json") != arguments.end()) {
        std::fputs(render_json(certificate).c_str(), stdout);
    }
}

} // namespace
} // namespace gpuenv::probe

int main(int argc, char** argv) {
    using namespace gpuenv::probe;
    const Strings arguments(argv + std::min(argc, 1), argv + argc);
    if (!arguments.empty() && arguments.front() == worker_flag) {
        run_worker({arguments.begin() + 1, arguments.end()});
    }
    try {
        return run(parse_options(arguments));
    } catch (const Interrupted& interrupted) {
        std::signal(interrupted.signal, SIG_DFL);
        std::raise(interrupted.signal);
    } catch (const Error& error) {
        refuse(error.code(), error.what(), arguments);
        return 2;
    } catch (const std::exception& error) {
        refuse("probe-failed", error.what(), arguments);
    }
    return 1;
}
