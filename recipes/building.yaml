sources:
  imports: what setup.py files import without declaring it; setuptools 81 deprecates pkg_resources for removal
  headers: the files of NVIDIA's archives
  gcc: the first GCC that crt/host_config.h of each toolkit refuses; GCC 14 rejects C that old packages still have
  cuda-env: torch/utils/cpp_extension.py, CMake's CUDAARCHS, and the setup.py of torchvision

building:
  imports:
    Cython: cython
    numpy: numpy
    packaging: packaging
    pkg_resources: setuptools<81
    psutil: psutil
    pybind11: pybind11
    torch: torch
    wheel: wheel
  tools:
    "*.c": &compilers ["gcc<{gcc}", "gxx<{gcc}", "sysroot_linux-64<={glibc}", binutils, make, ninja, pkg-config]
    "*.cc": *compilers
    "*.cpp": *compilers
    "*.cxx": *compilers
    "*.cu": *compilers
    "*.pyx": *compilers
    "*.f90": ["gfortran<{gcc}"]
    "*CMakeLists.txt": cmake<4
    "*Cargo.toml": [rust, "gcc<{gcc}", "sysroot_linux-64<={glibc}", binutils, pkg-config]
  # Python.h included crypt.h, which glibc no longer has.
  before-python: {"3.9": libxcrypt}
  headers:
    cudart: [cuda.h, cuda_runtime.h, cuda_runtime_api.h]
    cublas: [cublas.h, cublas_v2.h, cublasLt.h]
    cufft: cufft.h
    curand: [curand.h, curand_kernel.h]
    cusolver: [cusolverDn.h, cusolverSp.h]
    cusparse: [cusparse.h, cusparse_v2.h]
    nvrtc: nvrtc.h
    profiler-api: [cudaProfiler.h, cuda_profiler_api.h]
  gcc: {"0": "14", "10.0": "10", "11.1": "11", "11.4": "12", "12.0": "13", "12.4": "14"}
  # cuda-nvcc itself needs conda's runtime library, of which a framework has another release as a wheel.
  nvcc:
    "12.0": ["cuda-nvcc-tools {cuda}.*", "cuda-nvcc-dev_linux-64 {cuda}.*", "cuda-cudart-dev_linux-64 {cuda}.*"]
    "12.2": ["cuda-nvcc-tools {cuda}.*", "cuda-nvcc-dev_linux-64 {cuda}.*", "cuda-cudart-dev_linux-64 {cuda}.*",
             "cuda-nvvm-impl {cuda}.*"]
  cuda-env:
    CUDAARCHS: "{archs}"
    FORCE_CUDA: "1"
    TORCH_CUDA_ARCH_LIST: "{capabilities}+PTX"
