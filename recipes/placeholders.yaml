sources:
  placeholders: the files of these projects on the Python index, which hold no library and fail on installation

packages:
  - names: ["nvidia-*-cu11?", nvidia-cudnn, nvidia-nccl]
    refuse: is a placeholder that holds no library
    hint: remove it; gpuenv brings the NVIDIA libraries that your packages use
  - names: [nvidia-cublas*, nvidia-cuda-*, nvidia-cudnn-*, nvidia-cufft*, nvidia-cufile*, nvidia-curand*,
            nvidia-cusolver*, nvidia-cusparse*, nvidia-nccl-*, nvidia-npp*, nvidia-nvjitlink*, nvidia-nvjpeg*,
            nvidia-nvtx*]
    releases:
      - versions: <=0.0.1
        refuse: is a placeholder that holds no library
        hint: remove it, or drop `-cu13`, which the toolkit's wheels for CUDA 13 do not have in their names
