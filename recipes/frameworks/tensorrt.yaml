sources:
  hint: the and-cuda extra of tensorflow 2.15.0, and NVIDIA's TensorRT installation guide
  build-env, requires, downloads: the setup.py of the source archives of tensorrt 8.6 and tensorrt-cu12 10.0 to 10.9

indexes:
  nvidia: https://pypi.nvidia.com

packages:
  - names: [tensorrt-libs, tensorrt-bindings]
    hint: "add NVIDIA's index, which has TensorRT: `indexes: [https://pypi.nvidia.com]`"
  # Without this variable, their setup.py runs pip and declares nothing.
  - names: [tensorrt, "tensorrt-cu??"]
    build-env: {NVIDIA_TENSORRT_DISABLE_INTERNAL_PIP: "1"}
  - names: tensorrt
    releases:
      - {versions: <8, refuse: is a placeholder that holds no library}
      - versions: ">=8.6.1,<10"
        requires: [tensorrt-libs, tensorrt-bindings]
        downloads: {index: nvidia, packages: [tensorrt-libs, tensorrt-bindings]}
  - {names: [tensorrt-libs, tensorrt-bindings, "tensorrt-cu??"], couples: {with: tensorrt, numbers: 3}}
  - {names: tensorrt-cu11, requires: [tensorrt-cu11-libs, tensorrt-cu11-bindings]}
  - {names: tensorrt-cu12, requires: [tensorrt-cu12-libs, tensorrt-cu12-bindings]}
  - {names: "tensorrt-cu11-*", cuda: "11", couples: {with: tensorrt-cu11, numbers: 3}}
  - {names: "tensorrt-cu12-*", cuda: "12", couples: {with: tensorrt-cu12, numbers: 3}}
  - {names: "tensorrt-cu13-*", cuda: "13"}
  - names: [tensorrt, "tensorrt*-libs"]
    loads: "tensorrt*/libnvinfer.so.*"
