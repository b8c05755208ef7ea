#include "probe/worker.hpp"

#include "probe/cuda/driver.hpp"
#include "probe/cuda/kernels.hpp"
#include "probe/cuda/lazy_parts.hpp"
#include "probe/cuda/workloads.hpp"
#include "probe/report.hpp"

#include <cstdio>

namespace gpuenv::probe {
namespace {

void perform(const Strings& task) {
    const std::string& verb = task.at(0);
    if (verb == "locate") {
        cuda::report_driver(task.at(1));
    } else if (verb == "devices") {
        cuda::report_devices();
    } else if (verb == "room") {
        std::size_t free = 0;
        std::size_t total = 0;
        cuda::Device().driver().call(cuda::cu::free_memory, &free, &total);
        send_report("free", std::to_string(free));
    } else if (verb == "kernel") {
        send_report("detail", cuda::run_embedded_kernel());
    } else if (verb == "open") {
        const cuda::Library library(task.at(2));
        cuda::wake(task[1], library, {task.begin() + 3, task.end()});
    } else if (const cuda::Workload* workload = cuda::find_workload(task.at(1));
               workload && verb == "compute") {
        const cuda::Device device;
        send_report("detail", workload->run(cuda::Library(task.at(2), workload->statuses), device));
    } else {
        throw Error(Code::bad_arguments, "unknown task " + join(task, " "));
    }
}

} // namespace

void run_worker(const Strings& task) {
    int status = 1;
    try {
        perform(task);
        send_report("done", "yes");
        status = 0;
    } catch (const Error& error) {
        send_report("code", to_string(error.code()));
        send_report("error", error.what());
    } catch (const std::exception& error) {
        send_report("error", error.what());
    }
    send_report("map", try_read_file("/proc/self/maps").value_or(""));
    // The answer is complete, and after a failure the libraries' exit handlers may wait on the GPU for ever.
    std::fflush(nullptr);
    _exit(status);
}

fs::path own_path() {
    return fs::read_symlink("/proc/self/exe");
}

} // namespace gpuenv::probe
