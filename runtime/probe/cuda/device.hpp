#pragma once

#include "probe/cuda/library.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace gpuenv::probe::cuda {

using Floats = std::vector<float>;

/// A GPU's primary context, made current and kept until the worker exits. The CUDA runtime inside each
/// library uses the same one, so memory from the driver serves them all.
class Device {
public:
    explicit Device(int ordinal = 0);

    void make_current() const { driver_.call(cu::set_context, context_); }
    [[nodiscard]] const Library& driver() const { return driver_; }
    /// As 10 * major + minor.
    [[nodiscard]] int capability() const { return capability_; }

private:
    Library driver_;
    Handle context_ = nullptr;
    int capability_ = 0;
};

/// An array in the memory of the current device.
template <class T>
class DeviceArray {
public:
    DeviceArray(const Device& device, const std::vector<T>& values)
        : device_(device), size_(values.size()),
          // The driver refuses an empty allocation, and a workspace may be one.
          memory_(device.driver(), cu::allocate, cu::free, std::max<std::size_t>(size_, 1) * sizeof(T)) {
        if (size_ > 0) {
            device.driver().call(cu::upload, *memory_, values.data(), size_ * sizeof(T));
        }
    }

    [[nodiscard]] T* data() const { return std::bit_cast<T*>(*memory_); }

    /// Waits for the device first, which is also when a failed kernel is reported.
    [[nodiscard]] std::vector<T> download() const {
        std::vector<T> values(size_);
        device_.make_current();
        device_.driver().call(cu::synchronize);
        device_.driver().call(cu::download, values.data(), *memory_, size_ * sizeof(T));
        return values;
    }

private:
    const Device& device_;
    std::size_t size_;
    Owned<Address> memory_;
};

/// Reproducible whole numbers from -4 to 4. Their sums of products are exact in any order of addition, and in
/// the reduced precision that tensor cores use for floats.
Floats sample(std::size_t count, unsigned seed);

/// Throws `wrong-result` at the first value that differs from the CPU's.
void expect_close(const Floats& actual, const Floats& expected, float tolerance = 1e-3F);

} // namespace gpuenv::probe::cuda
