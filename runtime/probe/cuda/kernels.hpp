// The probe's own kernel, from embedded PTX and from source through NVRTC.
#pragma once

#include "probe/cuda/device.hpp"

namespace gpuenv::probe::cuda {

/// The same kernel as axpy.ptx.
inline constexpr const char* axpy_source = R"(
extern "C" __global__ void axpy(unsigned n, float a, const float* x, float* y) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
})";

std::string run_embedded_kernel();
std::string run_compiled_kernel(const Library& nvrtc_library, const Device& device);
/// Needs no GPU, and makes NVRTC load its builtins.
void compile_kernel(const Library& nvrtc_library);

} // namespace gpuenv::probe::cuda
