sources:
  releases: docs/source/install.rst and upgrade.rst in cupy/cupy
  same-release: _get_include_dir_from_conda_or_wheel in cupy/_environment.py

packages:
  - names: cupy-cuda*
    stands-in-for: cupy
    opens: [cudart, nvrtc, cublas, cufft, curand, cusolver, cusparse]
    # It compiles with the headers in the runtime's package, and takes them only if they are of NVRTC's release.
    same-release: [cudart, nvrtc]
    # Bindings to libraries that users add when they want them.
    optional: ["*cudnn*", "*cutensor*", "*nccl*", "*cusparselt*", "*nvtx*"]
    imports: cupy
    releases:
      # Importing it tries its binding to NCCL, which would take the host's.
      - {versions: ==9.*, opens: [cudart, nvrtc, cublas, cufft, curand, cusolver, cusparse, nccl]}
      - {versions: ">=14", preloads: true}
    gpu-check: |
      DEVICE = "cupy"
      import importlib
      import numpy as np
      xp = importlib.import_module(DEVICE)
      a = np.random.RandomState(0).rand(64, 64).astype("float32")
      there = xp.asarray(a)
      for got, expected in ((there @ there, a @ a), (xp.sin(there) + there, np.sin(a) + a)):
          assert type(got).__module__.partition(".")[0] == DEVICE, "the result is not in the GPU's memory"
          np.testing.assert_allclose(got.tolist(), expected, rtol=2e-2)
      print("matrix product and a JIT kernel agree with the CPU")
  - {names: cupy, refuse: is CuPy's source archive, hint: ask for cupy-cuda12x or cupy-cuda13x}
  - names: [cupy-cuda80, cupy-cuda90, cupy-cuda91, cupy-cuda92]
    refuse: is built for a CUDA before 10.0, the oldest that gpuenv supports
    hint: ask for cupy-cuda100, which has the releases from 5.1 on
  - {names: cupy-cuda100, cuda: "10.0"}
  - {names: cupy-cuda101, cuda: "10.1"}
  - {names: cupy-cuda102, cuda: "10.2"}
  - {names: cupy-cuda110, cuda: "11.0"}
  - {names: cupy-cuda111, cuda: "11.1"}
  - {names: cupy-cuda112, cuda: "11.2"}
  - {names: cupy-cuda113, cuda: "11.3"}
  - {names: cupy-cuda114, cuda: "11.4"}
  - {names: cupy-cuda115, cuda: "11.5"}
  - {names: cupy-cuda116, cuda: "11.6"}
  - {names: cupy-cuda117, cuda: "11.7"}
  - {names: cupy-cuda11x, cuda: "11"}
  - {names: cupy-cuda12x, cuda: "12"}
  - {names: cupy-cuda13x, cuda: "13"}
