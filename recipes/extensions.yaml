sources:
  flash-attn, mamba-ssm, causal-conv1d: get_wheel_url in the setup.py of their releases
  torch-scatter and the like: the README of rusty1s/pytorch_scatter
  mmcv: docs/en/get_started/installation.md in open-mmlab/mmcv
  others: the installation instructions of each project, and the addresses of wheels in projects that use it
  absent: the hosts that are object stores, which answer 403 for a missing file

indexes:
  flash-attention: https://github.com/Dao-AILab/flash-attention/releases/download
  mamba: https://github.com/state-spaces/mamba/releases/download
  causal-conv1d: https://github.com/Dao-AILab/causal-conv1d/releases/download
  pyg: {url: https://data.pyg.org/whl, absent: 403}
  openmmlab: https://download.openmmlab.com/mmcv/dist
  pytorch3d: {url: https://dl.fbaipublicfiles.com/pytorch3d/packaging/wheels, absent: 403}
  detectron2: {url: https://dl.fbaipublicfiles.com/detectron2/wheels, absent: 403}
  kaolin: {url: https://nvidia-kaolin.s3.us-east-2.amazonaws.com, absent: 403}
  dgl: {url: https://data.dgl.ai/wheels, absent: 403}
  flashinfer: https://flashinfer.ai/whl
  natten: https://whl.natten.org
  llama-cpp: https://abetlen.github.io/llama-cpp-python/whl

prebuilt:
  - names: flash-attn
    versions: ">=2.7"
    for: torch
    folder: flash-attention/v{version}
    file: &by-major "{name}-{version}+cu{major}torch{series}cxx11abi{abi}-{tags}-linux_x86_64.whl"
  - names: flash-attn
    versions: ">=2.6,<2.7"
    for: torch
    cudas: ["11.8", "12.2", "12.3"]
    folder: flash-attention/v{version}
    file: &by-minor "{name}-{version}+cu{cu}torch{series}cxx11abi{abi}-{tags}-linux_x86_64.whl"
  - {names: flash-attn, versions: ">=2.3.6,<2.6", for: torch, cudas: &two-cudas ["11.8", "12.2"],
     folder: "flash-attention/v{version}", file: *by-minor}
  - {names: flash-attn, versions: ">=2.0.6,<2.3.6", for: torch, cudas: ["11.6", "11.7", "11.8", "12.1", "12.2"],
     folder: "flash-attention/v{version}", file: *by-minor}
  - {names: mamba-ssm, versions: ">=2.2.3", for: torch, folder: "mamba/v{version}", file: *by-major}
  - {names: mamba-ssm, versions: "<2.2.3", for: torch, cudas: *two-cudas, folder: "mamba/v{version}", file: *by-minor}
  - {names: causal-conv1d, versions: ">=1.5", for: torch, folder: "causal-conv1d/v{version}", file: *by-major}
  - {names: causal-conv1d, versions: "<1.5", for: torch, cudas: *two-cudas, folder: "causal-conv1d/v{version}",
     file: *by-minor}
  - names: [torch-scatter, torch-sparse, torch-cluster, torch-spline-conv, pyg-lib]
    for: torch
    page: ["pyg/torch-{release}+{label}.html", "pyg/torch-{series}.0+{label}.html"]
  # Before 2.0, the name mmcv was that of a build without operators.
  - {names: mmcv, versions: ">=2.0.0rc1", for: torch, page: &openmmlab "openmmlab/{label}/torch{series}.0/index.html"}
  - {names: mmcv-full, for: torch, page: *openmmlab}
  - {names: pytorch3d, versions: ">=0.4", for: torch, page: "pytorch3d/py{python}_cu{cu}_pyt{digits}/download.html"}
  - {names: detectron2, for: torch, page: "detectron2/{label}/torch{series}/index.html"}
  - {names: kaolin, for: torch, page: "kaolin/torch-{release}_cu{cu}.html"}
  - {names: dgl, versions: ">=2.2", for: torch, page: "dgl/torch-{series}/cu{cu}/repo.html"}
  - {names: flashinfer-jit-cache, for: torch, index: "flashinfer/cu{cu}"}
  - {names: natten, for: torch, page: natten, label: "torch{digits}cu{cu}"}
  - {names: natten, for: torch, page: natten, label: "torch{short}0cu{cu}"}
  - {names: llama-cpp-python, versions: ">=0.2.59", cudas: ["12.4", "12.5", "12.1", "13.0"], index: "llama-cpp/cu{cu}"}

packages:
  - {names: flash-attn, loads: "flash_attn_2_cuda*.so"}
  - {names: mamba-ssm, loads: "selective_scan_cuda*.so"}
  - {names: causal-conv1d, loads: "causal_conv1d_cuda*.so"}
  - {names: [torch-scatter, torch-sparse, torch-cluster, torch-spline-conv], loads: "torch_*/_*.so"}
  - {names: pyg-lib, loads: "*libpyg.so"}
  - {names: [mmcv, mmcv-full], loads: "mmcv/_ext*.so"}
  - {names: pytorch3d, loads: "pytorch3d/_C*.so"}
  - {names: detectron2, loads: "detectron2/_C*.so"}
  - {names: natten, loads: "natten/libnatten*.so"}
  - names: kaolin
    loads: "kaolin/_C*.so"
    releases:
      - {versions: <=0.1, refuse: is a placeholder that holds no library}
  - {names: flashinfer-jit-cache, couples: {with: flashinfer-python, numbers: 3}}
  - {names: spconv, gpu-build: spconv-cu126}
  - {names: "spconv-cu*", stands-in-for: spconv}
  - {names: "cumm-cu*", stands-in-for: cumm}
