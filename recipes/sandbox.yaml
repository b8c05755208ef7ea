sources:
  network: the manuals of curl and OpenSSL; the settings of Requests, huggingface_hub and git
  gpu: the variables of the CUDA programming guide, and the frameworks' guides to their allocators
  scheduler: the output variables of sbatch and srun; those of torchrun, PBS, LSF, Grid Engine, Open MPI and PMIx
  threads: the settings of OpenMP, MKL, OpenBLAS, NumExpr, Numba, Rayon and TensorFlow

# Which of the caller's variables reach a job under `gpuenv run` unasked.
sandbox:
  files: [SSL_CERT_FILE, SSL_CERT_DIR, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE, GIT_SSL_CAINFO, PIP_CERT, AWS_CA_BUNDLE,
          GRPC_DEFAULT_SSL_ROOTS_FILE_PATH, NCCL_TOPO_FILE, NCCL_CONF_FILE, PBS_NODEFILE, PE_HOSTFILE]
  pass: [
    # The network
    http_proxy, https_proxy, ftp_proxy, all_proxy, no_proxy, HTTP_PROXY, HTTPS_PROXY, FTP_PROXY, ALL_PROXY, NO_PROXY,
    HF_ENDPOINT, HF_HUB_OFFLINE, HF_DATASETS_OFFLINE, TRANSFORMERS_OFFLINE, HF_HUB_*_TIMEOUT, HF_HUB_DISABLE_*,
    NCCL_*, TORCH_NCCL_*, GLOO_*, UCX_*, FI_*,
    # The GPU
    CUDA_LAUNCH_BLOCKING, CUDA_MODULE_LOADING, CUDA_DEVICE_MAX_CONNECTIONS, CUDA_CACHE_MAXSIZE, CUDA_CACHE_DISABLE,
    CUBLAS_WORKSPACE_CONFIG, NVIDIA_TF32_OVERRIDE, PYTORCH_*ALLOC_CONF, XLA_PYTHON_CLIENT_*, TF_FORCE_GPU_ALLOW_GROWTH,
    # Schedulers and launchers
    SLURM_*, SLURMD_NODENAME, PBS_*, LSB_*, SGE_*, JOB_ID, NSLOTS, JOB_COMPLETION_INDEX, OMPI_*, PMI_*, PMIX_*,
    RANK, LOCAL_RANK, NODE_RANK, GROUP_RANK, ROLE_*, WORLD_SIZE, LOCAL_WORLD_SIZE, GROUP_WORLD_SIZE, MASTER_ADDR,
    MASTER_PORT, TORCHELASTIC_*, PET_*, TF_CONFIG,
    # Threads
    OMP_*, GOMP_*, KMP_*, "*_NUM_THREADS", "*_MAX_THREADS", MKL_DYNAMIC, TF_NUM_*_THREADS, TOKENIZERS_PARALLELISM]
  never: [
    # Secrets
    "*_TOKEN", "*_TOKEN_*", "*SECRET*", "*PASSWORD*", "*_KEY", "*_JWT",
    # Folders of the host's own software, which modules and schedulers export under these prefixes
    "*_HOME", "*_ROOT", "*_PREFIX", "*_LIB*", "*_INCLUDE*", "*_MODULE_DIR", "*_PROVIDER_PATH"]
