#include "common/error.hpp"
#include "probe/gpu_trial.hpp"
#include "probe/host.hpp"
#include "probe/levels.hpp"
#include "probe/options.hpp"
#include "probe/plan.hpp"
#include "probe/worker.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>

namespace gpuenv::probe {
namespace {

Certificate blank_certificate() {
    Certificate certificate;
    certificate.host = describe_host();
    certificate.time = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
    return certificate;
}

Certificate certify(const Plan& plan, const Options& options) {
    Certificate certificate = blank_certificate();
    certificate.name = plan.name;
    certificate.prefix = plan.prefix;
    certificate.lock = plan.lock;

    if (const auto origin = options.system ? std::nullopt : common::moved_from(plan.prefix)) {
        certificate.level = Level::linked;
        certificate.add(Finding::error(Code::moved_prefix,
                                       plan.prefix.string() + " was moved or copied from " + *origin +
                                           ", and works only there",
                                       {}, plan.prefix));
        return certificate;
    }
    const Inventory inventory = options.system ? Inventory() : Inventory::read(plan.prefix);
    if (!options.system && !options.skip_files) {
        inventory.compare(plan.prefix, certificate);
    }
    if (options.system && plan.libraries.empty()) {
        certificate.add(Finding::warning(Code::no_libraries, "found no CUDA library on this host",
                                         "set CUDA_HOME or LD_LIBRARY_PATH if there is a toolkit"));
    }
    if (options.certify == Level::linked) {
        if (options.system) {
            throw Error(Code::bad_arguments, "level linked is a build's result, so --system cannot have it");
        }
        certificate.level = Level::linked;
        certificate.ok = true;
        return certificate;
    }
    Runner runner(plan, inventory, options, certificate);
    GpuTrial gpu_trial(plan, options, runner, certificate);
    check_loaded_level(plan, options, runner, certificate);
    if (!options.only.empty()) {
        if (certificate.checks.empty()) {
            throw Error(Code::bad_arguments, "this prefix has no check named '" + options.only + "'");
        }
        certificate.ok = !certificate.has_failures();
        return certificate;
    }
    certificate.level = certificate.has_failures() ? Level::linked : Level::loaded;
    if (gpu_trial.run()) {
        certificate.level = Level::gpu;
    }
    certificate.ok = !certificate.has_failures();
    return certificate;
}

/// Renames into place, so that a reader never sees half a certificate. A link or a device is written through.
bool save(const fs::path& path, const std::string& text) {
    if (path_exists(path) ? !fs::is_regular_file(fs::symlink_status(path))
                          : !fs::is_directory(fs::absolute(path).parent_path())) {
        return !(std::ofstream(path) << text << std::flush).fail();
    }
    try {
        replace_file(path, text);
        return true;
    } catch (const Error&) {
        return false;
    }
}

void refuse_to_overwrite(const fs::path& output) {
    if (std::error_code absent; !fs::is_regular_file(output, absent) || fs::is_empty(output, absent) ||
                                output.string().starts_with("/dev/std")) {
        return;
    }
    const auto start = File::open(output).read_at(0, 512);
    if (!start.starts_with("{\n  \"format\": ") || !after(start, "\n  \"level\": ")) {
        throw Error(Code::bad_output, output.string() + " is in the way, and is not a certificate");
    }
}

int run(const Options& options) {
    if (options.help) {
        std::fputs(std::string(usage()).c_str(), stdout);
        return 0;
    }
    const Plan plan = options.system
                          ? system_plan(all_variables())
                          : read_plan(options.prefix.value_or(own_path().parent_path().parent_path()));
    if (options.output) {
        refuse_to_overwrite(*options.output);
    }
    catch_interrupts();
    Certificate certificate = certify(plan, options);
    int status = certificate.ok ? 0 : 1;

    const fs::path output = options.output.value_or(plan.prefix / ".gpuenv/certificate.json");
    if ((options.output || (!options.system && options.only.empty())) &&
        !save(output, render_json(certificate))) {
        // Images and sandboxes are read-only, so only a file that was asked for has to be written.
        certificate.add(Finding{options.output ? Severity::error : Severity::note, Code::not_saved,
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

void refuse(Code code, const std::string& message, const Strings& arguments) {
    Certificate certificate = blank_certificate();
    certificate.add(Finding{Severity::error, code, message});
    std::fputs(render_finding(certificate.findings.front()).c_str(), stderr);
    if (std::ranges::find(arguments, "--json") != arguments.end()) {
        std::fputs(render_json(certificate).c_str(), stdout);
    }
}

} // namespace
} // namespace gpuenv::probe

int main(int argc, char** argv) {
    using namespace gpuenv;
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
        return static_cast<int>(error.fault());
    } catch (const std::exception& error) {
        refuse(Code::probe_failed, error.what(), arguments);
    }
    return 1;
}
