// All that the probe knows of NVIDIA's interfaces, so that compiling it needs no toolkit. Enums are ints and
// opaque pointers are Handles. tests/runtime/test_real_cuda.py reads this file, and has the compiler compare
// each function, and each constant with the name in its comment, against the real headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuenv::probe::cuda {

template <class Function>
struct Symbol {
    using Type = Function;
    const char* name;
};

using Handle = void*;
using Address = unsigned long long;

struct Complex {
    float x;
    float y;
};

struct Memory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

namespace cu {
constexpr Symbol<int(unsigned)> init{"cuInit"};
constexpr Symbol<int(int*)> version{"cuDriverGetVersion"};
constexpr Symbol<int(int, const char**)> error_name{"cuGetErrorName"};
constexpr Symbol<int(int*)> device_count{"cuDeviceGetCount"};
constexpr Symbol<int(int*, int)> device{"cuDeviceGet"};
constexpr Symbol<int(char*, int, int)> device_name{"cuDeviceGetName"};
constexpr Symbol<int(int*, int, int)> device_attribute{"cuDeviceGetAttribute"};
constexpr Symbol<int(std::size_t*, int)> device_memory{"cuDeviceTotalMem_v2"};
constexpr Symbol<int(char*, int, int)> device_bus{"cuDeviceGetPCIBusId"};
constexpr Symbol<int(std::size_t*, std::size_t*)> free_memory{"cuMemGetInfo_v2"};
constexpr Symbol<int(Handle*, int)> retain_context{"cuDevicePrimaryCtxRetain"};
constexpr Symbol<int(Handle)> set_context{"cuCtxSetCurrent"};
constexpr Symbol<int()> synchronize{"cuCtxSynchronize"};
constexpr Symbol<int(Address*, std::size_t)> allocate{"cuMemAlloc_v2"};
constexpr Symbol<int(Address)> free{"cuMemFree_v2"};
constexpr Symbol<int(Address, const void*, std::size_t)> upload{"cuMemcpyHtoD_v2"};
constexpr Symbol<int(void*, Address, std::size_t)> download{"cuMemcpyDtoH_v2"};
constexpr Symbol<int(Handle*, const void*)> load_module{"cuModuleLoadData"};
constexpr Symbol<int(Handle)> unload_module{"cuModuleUnload"};
constexpr Symbol<int(Handle*, Handle, const char*)> get_function{"cuModuleGetFunction"};
constexpr Symbol<int(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
                     void**, void**)>
    launch{"cuLaunchKernel"};
constexpr int capability_major = 75;    // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
constexpr int capability_minor = 76;    // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
constexpr int out_of_memory = 2;        // CUDA_ERROR_OUT_OF_MEMORY
constexpr int stub_library = 34;        // CUDA_ERROR_STUB_LIBRARY
constexpr int device_in_use = 46;       // CUDA_ERROR_DEVICE_UNAVAILABLE
constexpr int no_device = 100;          // CUDA_ERROR_NO_DEVICE
constexpr int no_binary = 209;          // CUDA_ERROR_NO_BINARY_FOR_GPU
constexpr int no_jit_compiler = 221;    // CUDA_ERROR_JIT_COMPILER_NOT_FOUND
constexpr int ptx_too_new = 222;        // CUDA_ERROR_UNSUPPORTED_PTX_VERSION
constexpr int driver_mismatch = 803;    // CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
constexpr int compat_unsupported = 804; // CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
} // namespace cu

namespace nvml {
constexpr Symbol<int()> init{"nvmlInit_v2"};
constexpr Symbol<int(const char*, Handle*)> device_on_bus{"nvmlDeviceGetHandleByPciBusId_v2"};
constexpr Symbol<int(Handle, Memory*)> memory{"nvmlDeviceGetMemoryInfo"};
} // namespace nvml

namespace cudart {
constexpr Symbol<int(void**, std::size_t)> allocate{"cudaMalloc"};
constexpr Symbol<int(void*)> free{"cudaFree"};
constexpr Symbol<int(void*, const void*, std::size_t, int)> copy{"cudaMemcpy"};
constexpr int to_device = 1;            // cudaMemcpyHostToDevice
constexpr int within_device = 3;        // cudaMemcpyDeviceToDevice
constexpr int out_of_memory = 2;        // cudaErrorMemoryAllocation
constexpr int insufficient_driver = 35; // cudaErrorInsufficientDriver
} // namespace cudart

namespace cublas {
constexpr Symbol<int(Handle*)> create{"cublasCreate_v2"};
constexpr Symbol<int(Handle)> destroy{"cublasDestroy_v2"};
constexpr Symbol<int(Handle, int, int, int, int, int, const float*, const float*, int, const float*, int,
                     const float*, float*, int)>
    sgemm{"cublasSgemm_v2"};
constexpr int as_is = 0;         // CUBLAS_OP_N
constexpr int out_of_memory = 3; // CUBLAS_STATUS_ALLOC_FAILED
constexpr int arch_mismatch = 8; // CUBLAS_STATUS_ARCH_MISMATCH
} // namespace cublas

namespace cudnn {
constexpr Symbol<std::size_t()> version{"cudnnGetVersion"};
constexpr Symbol<int(Handle*)> create{"cudnnCreate"};
constexpr Symbol<int(Handle)> destroy{"cudnnDestroy"};
constexpr Symbol<int(Handle*)> create_tensor{"cudnnCreateTensorDescriptor"};
constexpr Symbol<int(Handle)> destroy_tensor{"cudnnDestroyTensorDescriptor"};
constexpr Symbol<int(Handle, int, int, int, int, int, int)> set_tensor{"cudnnSetTensor4dDescriptor"};
constexpr Symbol<int(Handle*)> create_filter{"cudnnCreateFilterDescriptor"};
constexpr Symbol<int(Handle)> destroy_filter{"cudnnDestroyFilterDescriptor"};
constexpr Symbol<int(Handle, int, int, int, int, int, int)> set_filter{"cudnnSetFilter4dDescriptor"};
constexpr Symbol<int(Handle*)> create_convolution{"cudnnCreateConvolutionDescriptor"};
constexpr Symbol<int(Handle)> destroy_convolution{"cudnnDestroyConvolutionDescriptor"};
constexpr Symbol<int(Handle, int, int, int, int, int, int, int, int)> set_convolution{
    "cudnnSetConvolution2dDescriptor"};
constexpr Symbol<int(Handle*)> create_rnn{"cudnnCreateRNNDescriptor"};
constexpr Symbol<int(Handle, Handle, Handle, Handle, Handle, int, std::size_t*)> workspace_size{
    "cudnnGetConvolutionForwardWorkspaceSize"};
constexpr Symbol<int(Handle, const void*, Handle, const void*, Handle, const void*, Handle, int, void*,
                     std::size_t, const void*, Handle, void*)>
    convolve{"cudnnConvolutionForward"};
constexpr int nchw = 0;              // CUDNN_TENSOR_NCHW
constexpr int float32 = 0;           // CUDNN_DATA_FLOAT
constexpr int cross_correlation = 1; // CUDNN_CROSS_CORRELATION
constexpr int implicit_gemm = 0;     // CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM
constexpr int old_out_of_memory = 2; // CUDNN_STATUS_ALLOC_FAILED if CUDNN_MAJOR < 9
constexpr int old_arch_mismatch = 6; // CUDNN_STATUS_ARCH_MISMATCH if CUDNN_MAJOR < 9
constexpr int incompatible_driver =
    3005;                           // CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER if CUDNN_MAJOR > 8
constexpr int arch_mismatch = 3007; // CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH if CUDNN_MAJOR > 8
constexpr int out_of_memory = 4004; // CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED if CUDNN_MAJOR > 8
} // namespace cudnn

namespace cufft {
constexpr Symbol<int(int*, int, int, int)> plan{"cufftPlan1d"};
constexpr Symbol<int(int)> destroy{"cufftDestroy"};
constexpr Symbol<int(int, Complex*, Complex*, int)> execute{"cufftExecC2C"};
constexpr int complex_to_complex = 0x29; // CUFFT_C2C
constexpr int forward = -1;              // CUFFT_FORWARD
constexpr int out_of_memory = 2;         // CUFFT_ALLOC_FAILED
} // namespace cufft

namespace curand {
constexpr Symbol<int(Handle*, int)> create{"curandCreateGenerator"};
constexpr Symbol<int(Handle*, int)> create_on_host{"curandCreateGeneratorHost"};
constexpr Symbol<int(Handle)> destroy{"curandDestroyGenerator"};
constexpr Symbol<int(Handle, unsigned long long)> seed{"curandSetPseudoRandomGeneratorSeed"};
constexpr Symbol<int(Handle, float*, std::size_t)> uniform{"curandGenerateUniform"};
constexpr int xorwow = 101;        // CURAND_RNG_PSEUDO_XORWOW
constexpr int out_of_memory = 102; // CURAND_STATUS_ALLOCATION_FAILED
constexpr int arch_mismatch = 204; // CURAND_STATUS_ARCH_MISMATCH
} // namespace curand

namespace cusolver {
constexpr Symbol<int(Handle*)> create{"cusolverDnCreate"};
constexpr Symbol<int(Handle)> destroy{"cusolverDnDestroy"};
constexpr Symbol<int(Handle, int, int, float*, int, int*)> workspace_size{"cusolverDnSgetrf_bufferSize"};
constexpr Symbol<int(Handle, int, int, float*, int, float*, int*, int*)> factor{"cusolverDnSgetrf"};
constexpr Symbol<int(Handle, int, int, int, const float*, int, const int*, float*, int, int*)> solve{
    "cusolverDnSgetrs"};
constexpr int out_of_memory = 2; // CUSOLVER_STATUS_ALLOC_FAILED
constexpr int arch_mismatch = 4; // CUSOLVER_STATUS_ARCH_MISMATCH
} // namespace cusolver

namespace cusparse {
constexpr Symbol<int(Handle*)> create{"cusparseCreate"};
constexpr Symbol<int(Handle)> destroy{"cusparseDestroy"};
constexpr Symbol<int(Handle*, std::int64_t, std::int64_t, std::int64_t, void*, void*, void*, int, int, int,
                     int)>
    create_csr{"cusparseCreateCsr"};
constexpr Symbol<int(Handle)> destroy_matrix{"cusparseDestroySpMat"};
constexpr Symbol<int(Handle*, std::int64_t, void*, int)> create_vector{"cusparseCreateDnVec"};
constexpr Symbol<int(Handle)> destroy_vector{"cusparseDestroyDnVec"};
constexpr Symbol<int(Handle, int, const void*, Handle, Handle, const void*, Handle, int, int, std::size_t*)>
    workspace_size{"cusparseSpMV_bufferSize"};
constexpr Symbol<int(Handle, int, const void*, Handle, Handle, const void*, Handle, int, int, void*)>
    multiply{"cusparseSpMV"};
constexpr Symbol<int(Handle*)> create_description{"cusparseCreateMatDescr"};
constexpr Symbol<int(Handle)> destroy_description{"cusparseDestroyMatDescr"};
constexpr Symbol<int(Handle, int, int, int, int, const float*, Handle, const float*, const int*, const int*,
                     const float*, const float*, float*)>
    old_multiply{"cusparseScsrmv"};  // if CUSPARSE_VER_MAJOR < 11
constexpr int as_is = 0;             // CUSPARSE_OPERATION_NON_TRANSPOSE
constexpr int index32 = 2;           // CUSPARSE_INDEX_32I
constexpr int from_zero = 0;         // CUSPARSE_INDEX_BASE_ZERO
constexpr int float32 = 0;           // CUDA_R_32F
constexpr int default_algorithm = 0; // CUSPARSE_SPMV_ALG_DEFAULT
constexpr int out_of_memory = 2;     // CUSPARSE_STATUS_ALLOC_FAILED
constexpr int arch_mismatch = 4;     // CUSPARSE_STATUS_ARCH_MISMATCH
} // namespace cusparse

namespace nvrtc {
constexpr Symbol<int(Handle*, const char*, const char*, int, const char* const*, const char* const*)> create{
    "nvrtcCreateProgram"};
constexpr Symbol<int(Handle*)> destroy{"nvrtcDestroyProgram"};
constexpr Symbol<int(Handle, int, const char* const*)> compile{"nvrtcCompileProgram"};
constexpr Symbol<int(Handle, std::size_t*)> log_size{"nvrtcGetProgramLogSize"};
constexpr Symbol<int(Handle, char*)> log{"nvrtcGetProgramLog"};
constexpr Symbol<int(Handle, std::size_t*)> ptx_size{"nvrtcGetPTXSize"};
constexpr Symbol<int(Handle, char*)> ptx{"nvrtcGetPTX"};
constexpr Symbol<int(Handle, std::size_t*)> cubin_size{"nvrtcGetCUBINSize"};
constexpr Symbol<int(Handle, char*)> cubin{"nvrtcGetCUBIN"};
constexpr int invalid_option = 5; // NVRTC_ERROR_INVALID_OPTION
} // namespace nvrtc

namespace nccl {
constexpr Symbol<int(Handle*, int, const int*)> create_all{"ncclCommInitAll"};
constexpr Symbol<int(Handle)> destroy{"ncclCommDestroy"};
constexpr Symbol<int()> start_group{"ncclGroupStart"};
constexpr Symbol<int()> end_group{"ncclGroupEnd"};
constexpr Symbol<int(const void*, void*, std::size_t, int, int, Handle, Handle)> all_reduce{"ncclAllReduce"};
constexpr int float32 = 7; // ncclFloat32
constexpr int sum = 0;     // ncclSum
} // namespace nccl

} // namespace gpuenv::probe::cuda
