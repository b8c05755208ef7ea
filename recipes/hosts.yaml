sources:
  gpus: NVIDIA's list of compute capabilities; cuda-modules/_cuda/db/bootstrap/cuda.nix in NixOS/nixpkgs
  colab: googlecolab/backend-info, for the glibc of its pinned runtimes; users' reports, for the driver
  kaggle: Dockerfile.tmpl in Kaggle/docker-python and docs/kernels.md in kaggle-cli; users' reports, for the driver

# A name also covers what follows it: "RTX 30??" is "NVIDIA GeForce RTX 3080 Ti" too. `?` is any digit.
gpus:
  "3.5": [K20, K40, GTX 780]
  "3.7": [K80]
  "5.2": [M40, M60, "GTX 9??"]
  "6.0": [P100]
  "6.1": [P4, P40, "GTX 10??", TITAN Xp, "Quadro P????"]
  "7.0": [V100, V100S, TITAN V]
  "7.5": [T4, "GTX 16??", RTX 2060, RTX 2070, RTX 2080, TITAN RTX, "Quadro RTX ????"]
  "8.0": [A100, A30, A800]
  "8.6": [A2, A10, A10G, A16, A40, RTX 2050, "RTX 30??", "RTX A????"]
  "8.9": [L4, L20, L40, L40S, RTX 4050, RTX 4060, RTX 4070, RTX 4080, RTX 4090, "RTX ???? Ada"]
  "9.0": [H100, H200, H20, H800, GH200]
  "10.0": [B100, B200, GB200]
  "10.3": [B300, GB300]
  "12.0": [RTX 5050, RTX 5060, RTX 5070, RTX 5080, RTX 5090, "RTX PRO ????", G4]
  "12.1": [GB10]

# The GPUs that either gives without special access, and the older of the glibcs that it may have.
hosts:
  colab: {gpus: [T4, L4, A100], driver: "580", glibc: "2.35"}
  kaggle: {gpus: [T4], driver: "580", glibc: "2.35"}
