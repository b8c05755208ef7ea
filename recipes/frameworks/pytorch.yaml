sources:
  cuda, kernels: torch/version.py and the architecture list in libtorch_python.so of the default wheels, 1.4 to 2.16
  cudnn: the requirements of its wheels for Linux
  other-cudas: RELEASE.md in pytorch/pytorch; for 1.x, the page "Previous PyTorch Versions"
  cxx11-abi: the release notes of PyTorch 2.6 and 2.7
  embeds: the wheel of 1.13.1, which neither requires nor links a cuFFT library
  bitsandbytes: get_cuda_bnb_library_path in bitsandbytes/cextension.py
  unbound: the wheel of 1.4.0, whose __init__.py opens its extension with RTLD_LAZY
  wants: torch/utils/cpp_extension.py
  constrains: the NumPy 2.0 migration guide; PyTorch was first built against NumPy 2 in 2.3; the table in torchcodec's
    README

indexes:
  pytorch: {url: https://download.pytorch.org/whl, absent: 403}

packages:
  - names: [torch, torchvision, torchaudio, xformers]
    family: {leader: torch, index: pytorch}
  - names: torch
    loads: [torch/lib/libtorch_global_deps.so, torch/lib/libtorch_cuda_linalg.so, torch/lib/libcaffe2_nvrtc.so]
    kernels-in: "torch/lib/libtorch_cuda*.so"
    build-info: {files: torch/version.py, cuda: cuda}
    conda-names: pytorch
    imports: torch
    gpu-check: |
      DEVICE = "cuda"
      import torch
      assert DEVICE == "cpu" or torch.cuda.is_available(), "PyTorch sees no GPU and would run on the CPU"
      torch.manual_seed(0)
      a, images, filters = torch.rand(64, 64), torch.rand(2, 3, 8, 8), torch.rand(4, 3, 3, 3)
      def compute(device):
          x, w = (tensor.clone().to(device).requires_grad_() for tensor in (images, filters))
          y = torch.nn.functional.conv2d(x, w, padding=1)
          y.sum().backward()
          return a.to(device) @ a.to(device), y.detach(), x.grad, w.grad
      for got, expected in zip(compute(DEVICE), compute("cpu")):
          assert got.device.type == DEVICE, "PyTorch fell back to the CPU"
          assert torch.allclose(got.cpu(), expected, rtol=2e-2), "the GPU's result differs from the CPU's"
      # Since 1.11 this operator's kernel is compiled by NVRTC on first use.
      assert torch.allclose(torch.erfinv(a.to(DEVICE) / 2).cpu(), torch.erfinv(a / 2), atol=1e-4), "a compiled kernel gave a wrong result"
      print("matrix product, convolution and a JIT kernel agree with the CPU")
    releases:
      - versions: <1.1
        refuse: is too old for gpuenv, which supports PyTorch 1.1 and later
      - {versions: ">=1.2,<1.13", cuda: "10.2"}
      - {versions: ==1.2.*, cuda: "10.0"}
      - {versions: ==1.3.*, cuda: "10.1"}
      - {versions: ==1.4.*, cuda: "10.1", unbound: "*throw_nccl_error*"}
      - {versions: ">=1.7,<1.13", kernels: [sm_37, sm_50, sm_60, sm_70]}
      # On Python 3.9, a program that has called backward() crashes as it ends.
      - {versions: ==1.7.*, other-cudas: ["10.1", "11.0"], python-below: "3.9"}
      - {versions: ">=1.8,<1.11", other-cudas: "11.1"}
      - {versions: ==1.10.*, other-cudas: ["11.1", "11.3"]}
      - {versions: ==1.11.*, other-cudas: ["11.3", "11.5"]}
      - {versions: ==1.12.*, other-cudas: ["11.3", "11.6"]}
      - {versions: ">=1.13,<2.1", cuda: "11.7", kernels: [sm_37, sm_50, sm_60, sm_70, sm_75, sm_80, sm_86]}
      - {versions: ==1.13.*, other-cudas: "11.6"}
      - {versions: ">=2.0,<2.4", other-cudas: "11.8"}
      - {versions: ">=2.1,<2.8", kernels: [sm_50, sm_60, sm_70, sm_75, sm_80, sm_86, sm_90]}
      - {versions: ">=2.1,<2.5", cuda: "12.1"}
      - {versions: ==2.4.*, other-cudas: ["11.8", "12.4"]}
      - {versions: ==2.5.*, cuda: "12.4", other-cudas: ["11.8", "12.1"]}
      - {versions: ==2.6.*, cuda: "12.4", other-cudas: ["11.8", "12.6"]}
      - {versions: ==2.7.*, cuda: "12.6", other-cudas: ["11.8", "12.8"]}
      - {versions: ">=2.8,<2.11", cuda: "12.8", kernels: [sm_70, sm_75, sm_80, sm_86, sm_90, sm_100, sm_120]}
      - {versions: ==2.8.*, other-cudas: ["12.6", "12.9"]}
      - {versions: ">=2.9,<2.11", other-cudas: ["12.6", "13.0"]}
      - {versions: ">=2.11,<2.17", kernels: [sm_75, sm_80, sm_86, sm_90, sm_100, sm_120]}
      - {versions: ==2.11.*, cuda: "13.0", other-cudas: ["12.6", "12.8"]}
      - {versions: ">=2.12,<2.15", cuda: "13.0", other-cudas: ["12.6", "13.2"]}
      - {versions: ">=2.15,<2.17", cuda: "13.2", other-cudas: "13.4"}
      - {versions: ==2.6.*, cxx11-abi: "12.6"}
      - {versions: ">=2.7", cxx11-abi: "0"}
      - {versions: <2.4, cudnn: "8"}
      - {versions: ">=2.4,<2.17", cudnn: "9"}
      - {versions: <2.3, constrains: numpy<2}
      # torch.compile imports it, and up to 2.1 takes `packaging` from a pkg_resources that has it.
      - {versions: ">=2.0,<2.2", wants: setuptools<70}
      - {versions: ">=2.2", wants: setuptools}
      - {versions: <2.0, embeds: cufft}
  - names: torchvision
    loads: "torchvision/_C*.so"
    imports: torchvision
  - names: torchaudio
    loads: torchaudio/lib/libtorchaudio.so
    imports: torchaudio
    releases:
      # This release declares no torch, and checks on import that torch's CUDA is its own, 13.0.
      - {versions: ==2.11.0, requires: "torch>=2.11,<2.15"}
  - names: xformers
    loads: xformers/_C.so
    kernels-in: xformers/_C.so
    imports: xformers
  - names: triton
    # Its profiler has a copy of CUPTI for each generation of GPU, and back ends for other makers' GPUs.
    optional: ["triton/backends/*", "triton/instrumentation/*", "triton/_C/libproton.so", "triton/plugins/*"]
    imports: triton
    compiles-for: Triton's kernels and torch.compile
  - names: bitsandbytes
    one-of: {file: "bitsandbytes/libbitsandbytes_cuda{major}{minor}.so", follows: torch}
    optional: "bitsandbytes/libbitsandbytes_*.so"
    imports: bitsandbytes
  # It declares no torch, and each release up to 0.11 loads with only one.
  - names: torchcodec
    releases:
      - {versions: "<0.1", requires: torch==2.4.*}
      - {versions: ">=0.1,<0.2", requires: torch==2.5.*}
      - {versions: ">=0.2,<0.3", requires: torch==2.6.*}
      - {versions: ">=0.3,<0.6", requires: torch==2.7.*}
      - {versions: ">=0.6,<0.8", requires: torch==2.8.*}
      - {versions: ">=0.8,<0.10", requires: torch==2.9.*}
      - {versions: ">=0.10,<0.11", requires: torch==2.10.*}
      - {versions: ">=0.11,<0.12", requires: torch==2.11.*}
      - {versions: ">=0.12", requires: torch>=2.11}
