sources:
  triton: python/triton/compiler/compiler.py and python/triton/tools/compile.py in triton-lang/triton
  cupy: cupy/cuda/compiler.py and cupy/_core/core.pyx in cupy/cupy
  numba: compile_ptx in numba/cuda/compiler.py
  xla: xla/stream_executor/cuda/subprocess_compilation.cc in openxla/xla
  torch: torch/utils/cpp_extension.py

# Each script compiles a kernel with the environment's own tools, for every architecture in GPUENV_PROBE_GPUS. It sees no GPU.
compile:
  - names: triton
    versions: ">=3.0"
    python: |
      import os
      import triton
      import triton.language as tl
      from triton.backends.compiler import GPUTarget
      @triton.jit
      def kernel(x):
          places = x + tl.arange(0, 32)
          tl.store(places, tl.sin(tl.load(places)))
      gpus = os.environ["GPUENV_PROBE_GPUS"].split()
      # It has nothing for older GPUs, and torch.compile says so itself.
      gpus = [gpu for gpu in gpus if int(gpu) >= 70] or ["75"]
      by_name = tuple(int(part) for part in triton.__version__.split(".")[:2]) >= (3, 2)
      for gpu in gpus:
          source = triton.compiler.ASTSource(kernel, {"x" if by_name else 0: "*fp32"}, {})
          assert triton.compile(source, target=GPUTarget("cuda", int(gpu), 32)).asm["cubin"].startswith(b"\x7fELF")
      print("a Triton kernel for sm_" + ", sm_".join(gpus))
  - names: cupy-cuda*
    versions: ">=10"
    with: [nvrtc]
    python: |
      import os, types
      from cupy._core import core
      from cupy.cuda import compiler
      source = '#include <cuda_fp16.h>\nextern "C" __global__ void kernel(__half* x) { x[0] = __float2half(1); }'
      # It goes its usual way, with an answer to its questions about the GPU, up to where it would load the result.
      class Compiled(Exception):
          pass
      class Module:
          def __getattr__(self, name):
              raise Compiled
      compiler.function = types.SimpleNamespace(Module=Module)
      for name in ("_get_arch", "_get_arch_for_options_for_nvrtc"):
          setattr(compiler, name, getattr(getattr(compiler, name), "__wrapped__", getattr(compiler, name)))
      gpus = os.environ["GPUENV_PROBE_GPUS"].split()
      for gpu in gpus:
          compiler.device = types.SimpleNamespace(Device=lambda: types.SimpleNamespace(compute_capability=gpu))
          try:
              core.compile_with_cache(source)
              raise AssertionError("CuPy compiled nothing")
          except Compiled:
              pass
      print("a CuPy kernel with CUDA's headers for sm_" + ", sm_".join(gpus))
  - names: numba
    versions: ">=0.53"
    with: [ptxas, nvrtc]
    python: |
      import ctypes.util, math, os
      from numba import cuda, float32
      from numba.cuda.cudadrv.runtime import runtime
      try:
          runtime.get_version()
      except Exception as error:
          # CUDA 11's runtime tells its version only where there is a GPU.
          if not any(cause in str(error) for cause in ("[35]", "[100]")):
              raise
          major, minor = ctypes.c_int(), ctypes.c_int()
          ctypes.CDLL(ctypes.util.find_library("nvrtc")).nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
          runtime.get_version = lambda: (major.value, minor.value)
      def kernel(x):
          x[cuda.grid(1)] = math.sin(x[0])
      gpus = os.environ["GPUENV_PROBE_GPUS"].split()
      for gpu in gpus:
          assert ".entry" in cuda.compile_ptx(kernel, (float32[:],), cc=divmod(int(gpu), 10))[0]
      print("a Numba kernel through NVVM and libdevice for sm_" + ", sm_".join(gpus))
  - names: jax-cuda*-plugin
    with: [ptxas]
    python: &xla |
      import os, re, subprocess, tempfile
      root = re.findall(r"--xla_gpu_cuda_data_dir=(.+?)(?= --|$)", os.environ["XLA_FLAGS"])[-1].strip("\"'")
      with open(root + "/nvvm/libdevice/libdevice.10.bc", "rb") as library:
          assert library.read(4) == b"BC\xc0\xde", "libdevice is not LLVM bitcode"
      gpus = os.environ["GPUENV_PROBE_GPUS"].split()
      with tempfile.TemporaryDirectory() as folder:
          with open(folder + "/kernel.ptx", "w") as kernel:
              kernel.write(".version 6.3\n.target sm_50\n.address_size 64\n.visible .entry kernel() { ret; }\n")
          for gpu in gpus:
              subprocess.run([root + "/bin/ptxas", "-arch=sm_" + gpu, "kernel.ptx", "-o", "kernel.cubin"], cwd=folder, check=True)
      print("XLA has libdevice, and its ptxas assembled a kernel for sm_" + ", sm_".join(gpus))
  # Where its ptxas does not know the GPU, it leaves the work to the driver.
  - {names: [tensorflow, tensorflow-gpu, tf-nightly], with: [ptxas, cudnn], optional: true, python: *xla}
  - names: torch
    versions: ">=1.7"
    with: [nvcc]
    optional: true
    python: |
      import os, tempfile
      gpus = os.environ["GPUENV_PROBE_GPUS"].split()
      os.environ["TORCH_CUDA_ARCH_LIST"] = " ".join(gpu[:-1] + "." + gpu[-1] for gpu in gpus)
      import setuptools
      from torch.utils import cpp_extension
      with tempfile.TemporaryDirectory() as folder:
          os.chdir(folder)
          with open("kernel.cu", "w") as source:
              # These are the headers of CUDA's that ATen's own include; ATen's would take a minute.
              source.write("""
      #include <cublas_v2.h>
      #include <cusparse.h>
      #include <c10/cuda/CUDAStream.h>
      __global__ void kernel(float* x) { x[threadIdx.x] = 1; }
      void launch(float* x) { kernel<<<1, 32, 0, c10::cuda::getCurrentCUDAStream()>>>(x); }
      """)
          setuptools.setup(name="kernel", script_args=["-q", "build_ext"], ext_modules=[cpp_extension.CUDAExtension("kernel", ["kernel.cu"])],
                           cmdclass={"build_ext": cpp_extension.BuildExtension.with_options(use_ninja=False)})
      print("an extension with nvcc for sm_" + ", sm_".join(gpus))
