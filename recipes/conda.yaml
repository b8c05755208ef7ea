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
  # For the hint when `system` has a name of Debian's.
  debian:
    build-essential: compilers
    g++: gxx
    libaio-dev: libaio
    libaio1*: libaio
    libasound2*: alsa-lib
    libegl1*: libegl
    libfontconfig1*: fontconfig
    libfreetype6*: freetype
    libgl1*: libgl
    libglib2.0-*: libglib
    libglu1*: libglu
    libgomp1: libgomp
    libice6: xorg-libice
    libjpeg*-dev: libjpeg-turbo
    libopenmpi-dev: openmpi
    libosmesa6*: mesalib
    libpng-dev: libpng
    libportaudio2: portaudio
    libsm6: xorg-libsm
    libsndfile1*: libsndfile
    libsox-*: sox
    libssl-dev: openssl
    libx11-*: xorg-libx11
    libxext6: xorg-libxext
    libxrender-dev: xorg-libxrender
    libxrender1: xorg-libxrender
    ninja-build: ninja
    openssh-client: openssh
    poppler-utils: poppler
    portaudio19-dev: portaudio
    tesseract-ocr: tesseract
    zlib1g*: zlib
