// Stand-ins for the driver and the CUDA libraries, which compute on the CPU. They share nothing with the
// probe's declarations, and end the process on an argument that the real library would refuse or misread.
//
// FAKE_FAULT=PART:HOW makes one part fail, where HOW is wrong, nan, abort, hang, exit or a status to return.
// FAKE_FAULT_GPU limits that to the processes with this value of CUDA_VISIBLE_DEVICES.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace fake {

inline const char* setting(const char* name, const char* fallback) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : fallback;
}

inline bool same(const char* a, const char* b) {
    return std::strcmp(a, b) == 0;
}

inline long number(const char* text) {
    return std::strtol(text, nullptr, 10);
}

/// From a setting that lists a number for each GPU. The last stands for the rest.
inline long of_gpu(const char* name, const char* fallback, long index) {
    const char* entry = setting(name, fallback);
    for (; index > 0 && std::strchr(entry, ',') != nullptr; --index) {
        entry = std::strchr(entry, ',') + 1;
    }
    return number(entry);
}

inline std::size_t free_bytes(long index) {
    return of_gpu("FAKE_FREE", "16000", index) * 1'000'000;
}

inline void require(bool condition, const char* complaint) {
    if (!condition) {
        std::fprintf(stderr, "%s\n", complaint);
        std::abort();
    }
}

inline const char* fault_of(const char* part) {
    const char* fault = setting("FAKE_FAULT", "");
    const char* gpu = setting("CUDA_VISIBLE_DEVICES", "");
    const std::size_t length = std::strlen(part);
    const bool chosen = std::strncmp(fault, part, length) == 0 && fault[length] == ':';
    return chosen && same(setting("FAKE_FAULT_GPU", gpu), gpu) ? fault + length + 1 : "";
}

/// Ends a call the way this part was told to, and gives its status.
inline int finish(const char* part, float* result = nullptr) {
    const char* how = fault_of(part);
    require(!same(how, "abort"), "the fake library gave up");
    while (same(how, "hang")) {
        pause();
    }
    if (same(how, "exit")) {
        _exit(0);
    }
    if (result != nullptr && same(how, "wrong")) {
        *result += 0.5F;
    }
    if (result != nullptr && same(how, "nan")) {
        *result = __builtin_nanf("");
    }
    return number(how);
}

/// Device addresses have their top bit set, so neither side can use the other's pointers by mistake.
constexpr std::uintptr_t device_bit = std::uintptr_t{1} << 63U;

inline void* device_memory(std::size_t bytes) {
    require(bytes > 0, "an empty allocation");
    return __builtin_bit_cast(void*, reinterpret_cast<std::uintptr_t>(std::malloc(bytes)) | device_bit);
}

template <class T>
T* on_device(T* pointer) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    require((address & device_bit) != 0, "a host pointer where a device pointer belongs");
    return __builtin_bit_cast(T*, address & ~device_bit);
}

template <class T>
int create(T** handle, T value = {}) {
    *handle = new T(value);
    return 0;
}

template <class T>
int destroy(T* handle) {
    delete handle;
    return 0;
}

} // namespace fake
