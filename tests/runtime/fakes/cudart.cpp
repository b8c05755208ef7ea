#include "fake.hpp"

extern "C" {

int cudaMalloc(void** address, std::size_t bytes) {
    *address = fake::device_memory(bytes);
    return 0;
}

int cudaFree(void* address) {
    std::free(fake::on_device(address));
    return 0;
}

int cudaMemcpy(float* to, const float* from, std::size_t bytes, int kind) {
    float* target = kind == 1 || kind == 3 ? fake::on_device(to) : to;
    std::memcpy(target, kind == 2 || kind == 3 ? fake::on_device(from) : from, bytes);
    return fake::finish("cudart", target);
}
}
