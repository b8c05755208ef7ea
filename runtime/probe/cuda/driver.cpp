#include "probe/cuda/driver.hpp"

#include "probe/report.hpp"

#include <array>

namespace gpuenv::probe::cuda {
namespace {

Library open_or_refuse(const std::string& target) {
    try {
        return Library(target, {{cu::out_of_memory, Code::out_of_memory},
                                {cu::device_in_use, Code::gpu_busy},
                                {cu::stub_library, Code::stub_driver},
                                {cu::no_device, Code::no_device},
                                {cu::no_binary, Code::no_kernel},
                                {cu::no_jit_compiler, Code::driver_incomplete},
                                {cu::ptx_too_new, Code::driver_too_old},
                                {cu::driver_mismatch, Code::driver_mismatch},
                                {cu::compat_unsupported, Code::driver_mismatch}});
    } catch (const std::runtime_error& error) {
        throw Error(Code::no_driver, error.what());
    }
}

/// The management library can tell without a context, which would itself take memory from a GPU's users.
/// Containers may lack it, and it does not answer for a part of a GPU.
std::string free_memory_of(const Library& driver, int device) {
    try {
        const Library manager("libnvidia-ml.so.1");
        std::array<char, 32> bus{};
        Handle handle = nullptr;
        Memory memory{};
        driver.call(cu::device_bus, bus.data(), bus.size() - 1, device);
        manager.call(nvml::init);
        manager.call(nvml::device_on_bus, bus.data(), &handle);
        manager.call(nvml::memory, handle, &memory);
        return std::to_string(memory.free);
    } catch (const std::exception&) {
        return "unknown";
    }
}

} // namespace

Library open_driver() {
    Library driver = open_or_refuse("libcuda.so.1");
    driver.call(cu::init, 0);
    return driver;
}

int count_devices(const Library& driver) {
    int count = 0;
    driver.call(cu::device_count, &count);
    if (count < 1) {
        throw Error(Code::no_device, "the driver sees no GPU");
    }
    return count;
}

int capability_of(const Library& driver, int device) {
    int major = 0;
    int minor = 0;
    driver.call(cu::device_attribute, &major, cu::capability_major, device);
    driver.call(cu::device_attribute, &minor, cu::capability_minor, device);
    return 10 * major + minor;
}

void report_driver(const std::string& target) {
    const Library driver = open_or_refuse(target);
    int version = 0;
    const int status = driver.get(cu::version)(&version);
    // Stubs from before that status existed answer -1 to everything.
    if (status == cu::stub_library || status == -1) {
        throw Error(Code::stub_driver, driver.path() + " is the toolkit's stub, not a driver");
    }
    send_report("path", driver.path());
    send_report("cuda", std::to_string(version));
}

void report_devices() {
    const Library driver = open_driver();
    const int count = count_devices(driver);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        int device = 0;
        std::array<char, 256> name{};
        std::size_t memory = 0;
        driver.call(cu::device, &device, ordinal);
        driver.call(cu::device_name, name.data(), name.size() - 1, device);
        driver.call(cu::device_memory, &memory, device);
        const int capability = capability_of(driver, device);
        send_report("gpu", std::to_string(capability / 10) + "." + std::to_string(capability % 10) + "\t" +
                               std::to_string(memory) + "\t" + name.data());
        send_report("free", free_memory_of(driver, device));
    }
}

} // namespace gpuenv::probe::cuda
