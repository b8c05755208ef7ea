sources:
  releases: the requirements and the fatbins of its wheels on the Python index

packages:
  - {names: faiss-cpu, gpu-build: faiss-gpu}
  - names: faiss-gpu*
    stands-in-for: faiss-cpu
    imports: faiss
    opens: [cudart, cublas]
    gpu-check: |
      DEVICE = "gpu"
      import faiss
      import numpy as np
      points = np.random.RandomState(0).rand(256, 16).astype("float32")
      index = faiss.IndexFlatL2(16)
      if DEVICE == "gpu":
          assert faiss.get_num_gpus() > 0, "FAISS sees no GPU"
          resources = faiss.StandardGpuResources()
          resources.setTempMemory(32 << 20)
          index = faiss.index_cpu_to_gpu(resources, 0, index)
      index.add(points)
      assert (index.search(points, 1)[1][:, 0] == np.arange(256)).all(), "a point is not its own nearest neighbour"
      print("each point is its own nearest neighbour")
  - names: faiss-gpu
    releases:
      # These have CUDA linked in.
      - {versions: <1.8, opens: [], constrains: numpy<2}
      - {versions: ">=1.7.1,<1.8", cuda: "11.0"}
