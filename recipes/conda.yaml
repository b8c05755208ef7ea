sources:
  names: the packages of conda-forge, and of the pytorch and nvidia channels as environment.yml files name them

conda:
  cuda: [cuda, cuda-runtime, cuda-toolkit, cuda-version, cudatoolkit, cudatoolkit-dev, pytorch-cuda]
  implied: ["_*", blas, bzip2, ca-certificates, cpuonly, cuda-cudart*, cuda-cupti, cuda-libraries*, cuda-nvrtc*,
            cuda-nvtx, cuda-opencl*, expat, intel-openmp, "ld_impl*", "lib*", llvm-openmp, "mkl*", nccl, ncurses, openssl,
            python_abi, pytorch-mutex, readline, sqlite, tbb, tk, torchtriton, tzdata, xz, zlib, zstd]
  renamed:
    dask-core: dask
    matplotlib-base: matplotlib
    msgpack-python: msgpack
    numpy-base: numpy
    opencv: opencv-python-headless
    py-opencv: opencv-python-headless
    pyqt: pyqt5
    pytables: tables
    python-graphviz: graphviz
    pytorch: torch
    pytorch-gpu: torch
    tensorflow-base: tensorflow
    tensorflow-gpu: tensorflow
