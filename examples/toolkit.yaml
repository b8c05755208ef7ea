# A CUDA toolkit without Python. Leave `source` out to take NVIDIA's own archives.
cuda: {version: "12.9", source: conda, components: [nvcc, cudart, cublas]}
