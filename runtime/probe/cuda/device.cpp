#include "probe/cuda/device.hpp"

#include "probe/cuda/driver.hpp"

#include <cmath>
#include <random>

namespace gpuenv::probe::cuda {

Device::Device(int ordinal) : driver_(open_driver()) {
    int device = 0;
    driver_.call(cu::device, &device, ordinal);
    capability_ = capability_of(driver_, device);
    driver_.call(cu::retain_context, &context_, device);
    make_current();
}

Floats sample(std::size_t count, unsigned seed) {
    std::minstd_rand engine(seed);
    Floats values(count);
    for (float& value : values) {
        value = static_cast<float>(engine() % 9) - 4;
    }
    return values;
}

void expect_close(const Floats& actual, const Floats& expected, float tolerance) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const float error = std::abs(actual.at(i) - expected[i]);
        if (std::isnan(error) || error > tolerance * std::max(1.0F, std::abs(expected[i]))) {
            throw Error(Code::wrong_result, "value " + std::to_string(i) + " of " +
                                                std::to_string(expected.size()) + " is " +
                                                std::to_string(actual[i]) + " on the GPU and " +
                                                std::to_string(expected[i]) + " on the CPU");
        }
    }
}

} // namespace gpuenv::probe::cuda
