sources:
  opens-with-cuda, env: numba/cuda/cuda_paths.py and cudadrv/libs.py in numba/numba

packages:
  - names: numba
    opens-with-cuda: [cudart, nvrtc, ptxas]
    env: {CUDA_HOME: "{cuda-root}"}
