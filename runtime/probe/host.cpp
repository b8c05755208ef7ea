#include "probe/host.hpp"

#include "common/activation.hpp"

#include <gnu/libc-version.h>
#include <sys/utsname.h>

namespace gpuenv::probe {
namespace {

bool is_driver_version(const std::string& text) {
    const auto major = cut(text, ".").first;
    return major.size() >= 3 && major != text && parse_number(major);
}

std::string kernel_module_version() {
    for (const std::string& word : words(try_read_file("/proc/driver/nvidia/version").value_or(""), " \n")) {
        if (is_driver_version(word)) {
            return word;
        }
    }
    return {};
}

Driver describe_driver(const Report& report) {
    std::error_code ignored;
    const fs::path path = fs::weakly_canonical(report.text("path"), ignored);
    const std::string version = after(path.filename().string(), "libcuda.so.").value_or("");
    return {path, is_driver_version(version) ? version : "", kernel_module_version(),
            parse_number(report.text("cuda")).value_or(0)};
}

Check driver_check() {
    return {Level::gpu, "driver", "driver"};
}

Report ask_driver(Runner& runner, Check& check, const Strings& task) {
    Job job = runner.worker(task);
    job.failure_code = Code::driver_failed;
    return runner.run(check, job);
}

} // namespace

Host describe_host() {
    utsname system{};
    uname(&system);
    Host host{system.sysname, system.release, system.machine, gnu_get_libc_version()};
    host.name = system.nodename;
    for (const std::string& line : words(try_read_file("/etc/os-release").value_or(""), "\n")) {
        if (const auto name = after(line, "PRETTY_NAME=")) {
            host.os = join(words(*name, "\""), "");
        }
    }
    return host;
}

Check locate_driver(Runner& runner, Certificate& certificate) {
    Variables& environment = runner.environment();
    Check check = driver_check();
    Report report = ask_driver(runner, check, {"locate", "libcuda.so.1"});
    for (const std::string& folder : words(common::driver_folders(environment), ":")) {
        const std::string file = folder + "/libcuda.so.1";
        if (std::error_code ignored; check.code != Code::no_driver || !fs::exists(file, ignored)) {
            continue;
        }
        check = driver_check();
        report = ask_driver(runner, check, {"locate", file});
        if (check.status == Status::passed) {
            append_to_path(environment, "LD_LIBRARY_PATH", folder);
            certificate.add(
                Finding::warning(Code::driver_off_path,
                                 "the driver is in " + folder +
                                     ", where the loader does not look; the checks ran with it added",
                                 "add " + folder + " to LD_LIBRARY_PATH", file));
        }
    }
    if (check.status == Status::passed) {
        certificate.host.driver = describe_driver(report);
    }
    return check;
}

Check start_driver(Runner& runner, Certificate& certificate) {
    Check check = driver_check();
    const Report report = ask_driver(runner, check, {"devices"});
    const Driver& driver = certificate.host.driver.value();
    if (check.status != Status::passed) {
        check.file = driver.path;
        if (check.code == Code::driver_failed && !driver.version.empty() && !driver.kernel_module.empty() &&
            driver.version != driver.kernel_module) {
            check.conclude(Status::failed, Code::driver_mismatch, check.detail);
        }
        check.detail += "\nthe library is " + driver.path +
                        (driver.kernel_module.empty() ? "" : ", the kernel module " + driver.kernel_module);
        return check;
    }
    // The driver numbers GPUs in the order of the caller's list, whose entries may be indices or UUIDs.
    const Strings visible = words(value_of(runner.environment(), "CUDA_VISIBLE_DEVICES"), ",");
    std::vector<Gpu>& gpus = certificate.host.gpus;
    for (const std::string& line : report.lines("gpu")) {
        const Strings fields = words(line, "\t");
        gpus.push_back({fields.size() > 2 ? fields[2] : "", fields.at(0),
                        parse_number(fields.at(1)).value_or(0),
                        gpus.size() < visible.size() ? std::string(trim(visible[gpus.size()]))
                                                     : std::to_string(gpus.size()),
                        parse_number(report.lines("free").at(gpus.size()))});
    }
    check.detail =
        (driver.version.empty() ? driver.path : driver.version) + ", for CUDA up to " + driver.cuda_release();
    return check;
}

} // namespace gpuenv::probe
