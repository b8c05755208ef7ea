sources:
  releases: the page "CUDA Execution Provider" of ONNX Runtime, and build_and_package_info.py in its wheels
  constrains: the requirements of 1.18.1, which add the bound that earlier releases lack

packages:
  - names: [onnxruntime, onnxruntime-gpu]
    imports: onnxruntime
    releases:
      - {versions: <1.19, constrains: numpy<2}
  - {names: onnxruntime, gpu-build: onnxruntime-gpu, gpu-through: "onnxruntime-*cuda*"}
  - names: onnxruntime-gpu
    stands-in-for: onnxruntime
    loads: ["*/libonnxruntime_providers_shared.so", "*/libonnxruntime_providers_cuda.so"]
    optional: "*/libonnxruntime_providers_tensorrt.so"
    opens: [cudart, cublas, cufft, curand, cudnn]
    build-info: {files: onnxruntime/capi/build_and_package_info.py, cuda: cuda_version}
    # No loaded-check: the provider of 1.18 crashes as it is opened on a machine without a GPU.
    gpu-check: |
      DEVICE = "CUDAExecutionProvider"
      import json, tempfile
      import numpy as np
      import onnxruntime
      from onnxruntime.datasets import get_example
      x = np.random.RandomState(0).rand(3, 4, 5).astype("float32")
      # It falls back to the CPU for a whole session, for a run that fails, and for single nodes. Its profile tells.
      with tempfile.TemporaryDirectory() as folder:
          options = onnxruntime.SessionOptions()
          options.enable_profiling, options.profile_file_prefix = True, folder + "/profile"
          session = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), options, providers=[DEVICE])
          session.disable_fallback()
          got = session.run(None, {"x": x})[0]
          with open(session.end_profiling()) as profile:
              used = {event.get("args", {}).get("provider") for event in json.load(profile)} - {None}
      assert used == {DEVICE}, "ONNX Runtime fell back to the CPU: the model ran on %s" % sorted(used)
      np.testing.assert_allclose(got, 1 / (1 + np.exp(-x)), rtol=1e-3)
      print("a model ran on the CUDA provider and agrees with the CPU")
    releases:
      - versions: <0.4
        refuse: is built for CUDA 9, and gpuenv supports CUDA 10 and later
      # These cannot be told where to run.
      - {versions: <1.1, gpu-check: ""}
      - {versions: ">=0.4,<1.2", cuda: "10.0", cudnn: "7"}
      - {versions: ">=1.2,<1.5", cuda: "10.1", cudnn: "7"}
      - {versions: ">=1.5,<1.7", cuda: "10.2", cudnn: "8"}
      - {versions: ">=1.7,<1.9", cuda: "11.0", cudnn: "8"}
      - {versions: ">=1.9,<1.13", cuda: "11.4", cudnn: "8"}
      - {versions: ">=1.13,<1.15", cuda: "11.6", cudnn: "8"}
      - {versions: ">=1.15,<1.19", cuda: "11.8", cudnn: "8"}
      - {versions: ">=1.19,<1.27", cuda: "12", cudnn: "9"}
