sources:
  sonames: >-
    the files of conda-forge's cudatoolkit 10.1 and 11.0 to 11.2 and of NVIDIA's wheels for CUDA 11.7 to 13;
    for 10.0, 10.2 and 11.3 to 11.6, manywheel/build_cuda.sh in pytorch/builder
  wheel: the release lists of NVIDIA's projects on the Python index
  conda: conda-forge's repodata
  redist: NVIDIA's manifests; labels of cuDNN after 9.14 follow the versions of its wheels
  for-gpus: the cuDNN that came out with the first CUDA for each architecture; the general kernels of earlier ones lack PTX
  oldest-gpus: conda-forge/cudnn-feedstock issue 124, as quoted in Quansight/open-gpu-server issue 69
  faults: pytorch/pytorch issue 88038, "CUFFT_INTERNAL_ERROR on RTX 4090"

libraries:
  cudart:
    title: the CUDA runtime
    sonames:
      "10.0": "libcudart.so.10.{minor}"
      "11.0": libcudart.so.11.0
      "12.0": "libcudart.so.{major}"
    wheel: {"11.7": "nvidia-cuda-runtime-cu{major}", "13.0": nvidia-cuda-runtime}
    conda: {"10.0": cudatoolkit, "12.0": cuda-cudart}
    conda-headers: {"12.0": cuda-cudart-dev}
    redist: {"11.4": cuda_cudart}
  cublas:
    title: cuBLAS
    sonames:
      "10.0": libcublas.so.10.0
      "10.1": ["libcublas.so.{major}", "libcublasLt.so.{major}"]
    wheel: {"11.7": "nvidia-cublas-cu{major}", "13.0": nvidia-cublas}
    conda: {"10.0": cudatoolkit, "12.0": libcublas}
    conda-headers: {"12.0": libcublas-dev}
    redist: {"11.4": libcublas}
  cufft:
    title: cuFFT
    sonames:
      "10.0": libcufft.so.10.0
      "10.1": [libcufft.so.10, libcufftw.so.10]
      "12.0": [libcufft.so.11, libcufftw.so.11]
      "13.0": [libcufft.so.12, libcufftw.so.12]
    wheel: {"11.7": "nvidia-cufft-cu{major}", "13.0": nvidia-cufft}
    conda: {"10.0": cudatoolkit, "12.0": libcufft}
    conda-headers: {"12.0": libcufft-dev}
    redist: {"11.4": libcufft}
  curand:
    title: cuRAND
    sonames: {"10.0": libcurand.so.10.0, "10.1": libcurand.so.10}
    wheel: {"11.7": "nvidia-curand-cu{major}", "13.0": nvidia-curand}
    conda: {"10.0": cudatoolkit, "12.0": libcurand}
    conda-headers: {"12.0": libcurand-dev}
    redist: {"11.4": libcurand}
  cusolver:
    title: cuSOLVER
    sonames:
      "10.0": libcusolver.so.10.0
      "10.1": libcusolver.so.10
      "11.1": [libcusolver.so.11, libcusolverMg.so.11]
      "13.0": [libcusolver.so.12, libcusolverMg.so.12]
    wheel: {"11.7": "nvidia-cusolver-cu{major}", "13.0": nvidia-cusolver}
    conda: {"10.0": cudatoolkit, "12.0": libcusolver}
    conda-headers: {"12.0": libcusolver-dev}
    redist: {"11.4": libcusolver}
    needs: {"11.4": cublas, "12.0": [cublas, cusparse, nvjitlink]}
  cusparse:
    title: cuSPARSE
    sonames: {"10.0": libcusparse.so.10.0, "10.1": "libcusparse.so.{major}", "13.0": libcusparse.so.12}
    wheel: {"11.7": "nvidia-cusparse-cu{major}", "13.0": nvidia-cusparse}
    conda: {"10.0": cudatoolkit, "12.0": libcusparse}
    conda-headers: {"12.0": libcusparse-dev}
    redist: {"11.4": libcusparse}
    needs: {"12.0": nvjitlink}
  nvrtc:
    title: NVRTC
    sonames: {"10.0": "libnvrtc.so.{major}.{minor}", "11.2": libnvrtc.so.11.2, "12.0": "libnvrtc.so.{major}"}
    parts: libnvrtc-builtins*
    wheel: {"11.7": "nvidia-cuda-nvrtc-cu{major}", "13.0": nvidia-cuda-nvrtc}
    conda: {"10.0": cudatoolkit, "12.0": cuda-nvrtc}
    conda-headers: {"12.0": cuda-nvrtc-dev}
    redist: {"11.4": cuda_nvrtc}
  nvjitlink:
    title: nvJitLink
    sonames: {"12.0": "libnvJitLink.so.{major}"}
    wheel: {"12.0": nvidia-nvjitlink-cu12, "13.0": nvidia-nvjitlink}
    conda: {"12.0": libnvjitlink}
    conda-headers: {"12.0": libnvjitlink-dev}
    redist: {"12.0": libnvjitlink}
  cupti:
    title: CUPTI
    on-demand: true
    sonames: {"10.0": "libcupti.so.{major}.{minor}", "12.0": "libcupti.so.{major}"}
    wheel: {"11.7": "nvidia-cuda-cupti-cu{major}", "13.0": nvidia-cuda-cupti}
    conda: {"10.0": cudatoolkit, "12.0": cuda-cupti}
    redist: {"11.4": cuda_cupti}
  nvtx:
    title: NVTX
    on-demand: true
    sonames: {"10.0": libnvToolsExt.so.1, "12.9": libnvtx3interop.so.1}
    wheel: {"11.7": "nvidia-nvtx-cu{major}", "13.0": nvidia-nvtx}
    conda: {"10.0": cudatoolkit, "12.0": cuda-nvtx}
    redist: {"11.4": cuda_nvtx}
  cufile:
    title: cuFile
    on-demand: true
    sonames: {"11.4": libcufile.so.0}
    wheel: {"12.6": nvidia-cufile-cu12, "13.0": nvidia-cufile}
    conda: {"12.0": libcufile}
    redist: {"11.4": libcufile}
  nvjpeg:
    title: nvJPEG
    on-demand: true
    sonames: {"10.1": "libnvjpeg.so.{major}"}
    wheel: {"11.7": "nvidia-nvjpeg-cu{major}", "13.0": nvidia-nvjpeg}
    conda: {"10.1": cudatoolkit, "12.0": libnvjpeg}
    redist: {"11.4": libnvjpeg}
  npp:
    title: NPP
    on-demand: true
    sonames:
      "10.1": ["libnppc.so.{major}", "libnppial.so.{major}", "libnppicc.so.{major}", "libnppidei.so.{major}",
               "libnppif.so.{major}", "libnppig.so.{major}", "libnppim.so.{major}", "libnppist.so.{major}",
               "libnppisu.so.{major}", "libnppitc.so.{major}", "libnpps.so.{major}"]
    wheel: {"11.7": "nvidia-npp-cu{major}", "13.0": nvidia-npp}
    conda: {"10.1": cudatoolkit, "12.0": libnpp}
    redist: {"11.4": libnpp}

  ptxas:
    title: ptxas and libdevice
    tools: [bin/ptxas, bin/nvlink, nvvm/libdevice/libdevice.10.bc]
    wheel: {"11.7": "nvidia-cuda-nvcc-cu{major}", "13.0": nvidia-cuda-nvcc}
    conda: {"12.0": cuda-nvcc-tools}
    redist: {"11.4": cuda_nvcc, "13.0": [cuda_nvcc, libnvvm]}
  nvcc:
    conda: {"12.0": cuda-nvcc}
    redist: {"11.4": [cuda_nvcc, cuda_cccl], "13.0": [cuda_nvcc, cuda_cccl, cuda_crt, cuda_culibos, libnvvm]} # `cccl` from 13.3 on
    needs: {"11.4": cudart}
  profiler-api:
    conda: {"12.0": cuda-profiler-api}
    redist: {"11.8": cuda_profiler_api}

  cudnn:
    title: cuDNN
    single: true
    sonames: {"10": "libcudnn.so.{library}"}
    parts: libcudnn_*
    wheel: {"11": "nvidia-cudnn-cu{major}"}
    conda: {"10": cudnn}
    redist: {"10": cudnn}
    product: cudnn
    label: "{version}"
    needs: {"11": cublas}
    since: {wheel: "8.5", redist: "8.5"}
    for-gpus: {"8.0": "8.0", "9.0": "8.6", "10.0": "9.7"}
    oldest-gpus: {"9.11": "7.5"}
    versions:
      - {cuda: 10, versions: [7.6.5]}
      - {cuda: [10, 11], versions: [8.0.5, 8.1.0, 8.2.0, 8.3.2, 8.4.0, 8.5.0, 8.6.0, 8.7.0]}
      - cuda: [11, 12]
        versions: [8.8.0, 8.8.1, 8.9.0, 8.9.1, 8.9.2, 8.9.3, 8.9.4, 8.9.5, 8.9.6, 8.9.7, 9.0.0, 9.1.0, 9.1.1,
                   9.2.0, 9.2.1, 9.3.0, 9.4.0, 9.5.0, 9.5.1, 9.6.0, 9.7.0, 9.7.1, 9.8.0, 9.9.0, 9.10.0, 9.10.1,
                   9.10.2]
      - {cuda: 12, versions: [9.11.0, 9.11.1]}
      - cuda: [12, 13]
        versions: [9.12.0, 9.13.0, 9.13.1, 9.14.0, 9.15.0, 9.16.0, 9.17.0, 9.18.0, 9.19.0, 9.20.0, 9.21.0, 9.22.0,
                   9.23.0, 9.24.0, 9.25.0, 9.26.0, 9.27.0, 9.28.0, 9.29.0]
  nccl:
    title: NCCL
    linux-only: true
    on-demand: true
    sonames: {"10": libnccl.so.2}
    wheel: {"11": "nvidia-nccl-cu{major}"}
    conda: {"10": nccl}
    redist: {"12": nccl}
    product: nccl
    label: "{version}-cuda{major}.{minor}"
    since: {redist: 2.32.3}
    versions:
      - {cuda: [10, 11, 12, 13], versions: ["2.0"]}
      - {cuda: [12, 13], versions: [2.32.3]}
  cutensor:
    title: cuTENSOR
    on-demand: true
    sonames: {"11": ["libcutensor.so.{library}", "libcutensorMg.so.{library}"]}
    wheel: {"11": "cutensor-cu{major}"}
    conda: {"11": cutensor}
    redist: {"11": libcutensor}
    product: cutensor
    label: "{version}"
    needs: {"11": cublas}
    since: {redist: 1.7.0}
    versions:
      - {cuda: [11, 12], versions: [1.6.0, 1.7.0, 2.0.0]}
      - {cuda: [12, 13], versions: [2.3.1]}
  cusparselt:
    title: cuSPARSELt
    on-demand: true
    sonames: {"12": libcusparseLt.so.0}
    wheel: {"12": "nvidia-cusparselt-cu{major}"}
    conda: {"12": cusparselt}
    redist: {"12": libcusparse_lt}
    product: cusparselt
    label: "{version}"
    versions:
      - {cuda: 12, versions: [0.6.2]}
      - {cuda: [12, 13], versions: [0.8.0, 0.8.1]}
  nvshmem:
    title: NVSHMEM
    on-demand: true
    sonames: {"12": libnvshmem_host.so.3}
    wheel: {"12": "nvidia-nvshmem-cu{major}"}
    versions:
      - {cuda: [12, 13], versions: ["3.0"]}

faults:
  - library: cufft
    cuda: "11.7"
    gpus: "8.9"
    message: cuFFT of CUDA 11.7 fails with CUFFT_INTERNAL_ERROR
    hint: 'move to CUDA 11.8 or later, for example with `cuda: "11.8"`'
