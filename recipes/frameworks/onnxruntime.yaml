sources:
  releases: the page "CUDA Execution Provider" of ONNX Runtime, and build_and_package_info.py in its wheels
  constrains: the requirements of 1.18.1, which add the bound that earlier releases lack

packages:
  - names: [onnxruntime, onnxruntime-gpu]
    imports: onnxruntime
    releases:
      - {versions: <1.19, constrains: numpy<2}
  - names: onnxruntime-gpu
    stands-in-for: onnxruntime
    loads: ["*/libonnxruntime_providers_shared.so", "*/libonnxruntime_providers_cuda.so"]
    optional: "*/libonnxruntime_providers_tensorrt.so"
    opens: [cudart, cublas, cufft, curand, cudnn]
    build-info: {files: onnxruntime/capi/build_and_package_info.py, cuda: cuda_version}
    # No loaded-check: the provider of 1.18 crashes as it is opened on a machine without a GPU.
    gpu-check: |
      import numpy as np
      import onnxruntime
      from onnxruntime.datasets import get_example
      session = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
      assert session.get_providers()[0] == "CUDAExecutionProvider", "ONNX Runtime fell back to the CPU"
      x = np.random.RandomState(0).rand(3, 4, 5).astype("float32")
      np.testing.assert_allclose(session.run(None, {"x": x})[0], 1 / (1 + np.exp(-x)), rtol=1e-3)
      print("a model ran on the CUDA provider and agrees with the CPU")
    releases:
      - versions: <0.4
        refuse: is built for CUDA 9, and gpuenv supports CUDA 10 and later
      - {versions: ">=0.4,<1.2", cuda: "10.0", cudnn: "7"}
      - {versions: ">=1.2,<1.5", cuda: "10.1", cudnn: "7"}
      - {versions: ">=1.5,<1.7", cuda: "10.2", cudnn: "8"}
      - {versions: ">=1.7,<1.9", cuda: "11.0", cudnn: "8"}
      - {versions: ">=1.9,<1.13", cuda: "11.4", cudnn: "8"}
      - {versions: ">=1.13,<1.15", cuda: "11.6", cudnn: "8"}
      - {versions: ">=1.15,<1.19", cuda: "11.8", cudnn: "8"}
      - {versions: ">=1.19,<1.27", cuda: "12", cudnn: "9"}
