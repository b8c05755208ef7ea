// The driver's management library. A GPU's place on the bus is its index in the machine.
#include "fake.hpp"

extern "C" {

int nvmlInit_v2() {
    return fake::finish("nvml");
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, long** device) {
    return fake::create(device, fake::number(bus));
}

int nvmlDeviceGetMemoryInfo(const long* device, unsigned long long* memory) {
    memory[0] = 16ULL << 30U;
    memory[1] = fake::free_bytes(*device);
    memory[2] = memory[0] - memory[1];
    return 0;
}
}
