// The driver. FAKE_GPUS is the machine's number of GPUs, FAKE_CUDA the newest CUDA it supports, and
// FAKE_CAPABILITY that of each GPU, and FAKE_FREE their free megabytes. Those two may list a value for each.
// A context is noted in the file FAKE_CONTEXTS.
#include "fake.hpp"

namespace {

bool started = false;
bool has_context = false;

/// The machine's index of a visible device, or -1. An entry of the list is an index, or GPU-INDEX for a UUID.
long machine_index(int ordinal) {
    const long installed = fake::number(fake::setting("FAKE_GPUS", "1"));
    const char* entry = std::getenv("CUDA_VISIBLE_DEVICES");
    if (entry == nullptr) {
        return ordinal < installed ? ordinal : -1;
    }
    for (int i = 0; i < ordinal; ++i) {
        entry = std::strchr(entry, ',');
        if (entry == nullptr) {
            return -1;
        }
        ++entry;
    }
    const long index = fake::number(std::strncmp(entry, "GPU-", 4) == 0 ? entry + 4 : entry);
    return *entry != '\0' && index < installed ? index : -1;
}

} // namespace

extern "C" {

int cuDriverGetVersion(int* version) {
    *version = fake::number(fake::setting("FAKE_CUDA", "12040"));
    return fake::finish("version");
}

int cuInit(unsigned flags) {
    fake::require(flags == 0, "cuInit takes no flags");
    started = true;
    return machine_index(0) < 0 ? 100 : fake::finish("init");
}

int cuGetErrorName(int status, const char** name) {
    *name = status == 100 ? "CUDA_ERROR_NO_DEVICE" : nullptr;
    return 0;
}

int cuDeviceGetCount(int* count) {
    *count = 0;
    while (machine_index(*count) >= 0) {
        ++*count;
    }
    return started ? 0 : 3;
}

int cuDeviceGet(int* device, int ordinal) {
    *device = ordinal;
    return started && machine_index(ordinal) >= 0 ? 0 : 101;
}

int cuDeviceGetName(char* name, int size, int device) {
    std::snprintf(name, size, "Fake GPU %ld", machine_index(device));
    return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    const long capability = fake::of_gpu("FAKE_CAPABILITY", "86", machine_index(device));
    *value = attribute == 75 ? capability / 10 : capability % 10;
    return attribute == 75 || attribute == 76 ? 0 : 1;
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
    *bytes = std::size_t{16} << 30U;
    return 0;
}

int cuDeviceGetPCIBusId(char* bus, int size, int device) {
    std::snprintf(bus, size, "%ld:00.0", machine_index(device));
    return 0;
}

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
    *free = fake::free_bytes(machine_index(0));
    return has_context ? cuDeviceTotalMem_v2(total, 0) : 201;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
    if (std::FILE* log = std::fopen(fake::setting("FAKE_CONTEXTS", ""), "a")) {
        std::fprintf(log, "%ld\n", machine_index(device));
        std::fclose(log);
    }
    if (fake::free_bytes(machine_index(device)) == 0) {
        return 2;
    }
    *context = &started;
    return fake::finish("context");
}

int cuCtxSetCurrent(void* context) {
    has_context = context == &started;
    return 0;
}

int cuCtxSynchronize() {
    return fake::finish("synchronize");
}

int cuMemAlloc_v2(void** address, std::size_t bytes) {
    *address = fake::device_memory(bytes);
    return has_context ? 0 : 201;
}

int cuMemFree_v2(void* address) {
    std::free(fake::on_device(address));
    return 0;
}

int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t bytes) {
    std::memcpy(fake::on_device(to), from, bytes);
    return 0;
}

int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) {
    std::memcpy(to, fake::on_device(from), bytes);
    return 0;
}

int cuModuleLoadData(const char** module, const char* image) {
    *module = image;
    const bool known = std::strncmp(image, "\177ELF", 4) == 0 || std::strstr(image, ".entry axpy") != nullptr;
    return known ? fake::finish("module") : 200;
}

int cuModuleUnload(void* /*module*/) {
    return 0;
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
    *function = module;
    return fake::same(name, "axpy") ? 0 : 500;
}

int cuLaunchKernel(void* /*function*/, unsigned blocks, unsigned /*y*/, unsigned /*z*/, unsigned threads,
                   unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/, void* /*stream*/, void** parameters,
                   void** /*extra*/) {
    const unsigned count = *static_cast<unsigned*>(parameters[0]);
    const float scale = *static_cast<float*>(parameters[1]);
    const float* x = fake::on_device(*static_cast<float**>(parameters[2]));
    float* y = fake::on_device(*static_cast<float**>(parameters[3]));
    for (unsigned i = 0; i < blocks * threads && i < count; ++i) {
        y[i] += scale * x[i];
    }
    return fake::finish("kernel", y + count - 1);
}
}
