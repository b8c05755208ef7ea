sources:
  absent, instead: the files that these projects have on the Python index and on conda-forge
  packages: debugpy loads these only to attach to a process; transformers turns off a torch that is older than its extra says
platforms: [macos-arm64, macos-x86_64]

system:
  absent: [nvidia-*, "*-cu1?", "*-cu1?-*", "*-cu11?", "*-cuda1*", cuda, cuda-bindings, cuda-compiler, cuda-core, cuda-cudart*,
           cuda-libraries*, cuda-nv*, cuda-pathfinder, cuda-python, cuda-runtime, cuda-toolkit, cuda-version, cudatoolkit*,
           cudnn, libcublas*, libcudnn*, libcufft*, libcurand*, libcusolver*, libcusparse*, nccl, tensorrt*, triton,
           pytorch-triton, cupy, pycuda, numba-cuda, flash-attn*, flashinfer*, xformers, mamba-ssm, causal-conv1d]
  # These are plain Python, and code imports them before it asks for a GPU.
  kept: [nvidia-ml-py*]
  instead:
    faiss-gpu: faiss-cpu
    faiss-gpu-cu11: faiss-cpu
    faiss-gpu-cu12: faiss-cpu
    onnxruntime-gpu: onnxruntime
    paddlepaddle-gpu: paddlepaddle
    tensorflow-cpu: tensorflow
    tensorflow-gpu: tensorflow
    xgboost-cpu: xgboost

packages:
  - {names: [debugpy, pydevd], optional: "*pydevd_attach_to_process/*"}
  - {names: transformers, works-with-extras: torch}
