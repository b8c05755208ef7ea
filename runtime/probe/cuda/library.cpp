#include "probe/cuda/library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace gpuenv::probe::cuda {

Library::Library(const std::string& target, Statuses statuses)
    : handle_(dlopen(target.c_str(), RTLD_NOW | RTLD_LOCAL)), statuses_(std::move(statuses)) {
    if (handle_ == nullptr) {
        throw std::runtime_error(dlerror());
    }
}

void* Library::find(const char* name) const {
    return dlsym(handle_, name);
}

void* Library::require(const char* name) const {
    void* address = find(name);
    if (address == nullptr) {
        throw std::runtime_error(path() + " has no function " + name);
    }
    return address;
}

std::string Library::path() const {
    const link_map* map = nullptr;
    return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void Library::check(const char* function, int status) const {
    if (status == 0) {
        return;
    }
    std::string message = std::string(function) + " returned " + std::to_string(status);
    // Only the driver's functions are named cuXxx, and its names for statuses fit no other library's.
    const bool is_driver_call = function[2] >= 'A' && function[2] <= 'Z';
    const char* name = nullptr;
    if (is_driver_call && has(cu::error_name) && get(cu::error_name)(status, &name) == 0 && name != nullptr) {
        message += std::string(" (") + name + ")";
    }
    if (const auto known = statuses_.find(status); known != statuses_.end()) {
        throw Error(known->second, message);
    }
    throw std::runtime_error(message);
}

} // namespace gpuenv::probe::cuda
