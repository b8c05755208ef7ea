sources:
  drivers: the table of driver versions in NVIDIA's CUDA Toolkit release notes, and its "CUDA Compatibility" guide
  gpus: CUDACore/src/compatibility.jl in JuliaGPU/CUDA.jl
  ptx: the PTX entries in the fatbins of each release's libraries, which count up with its minor version
  redist: the labels of NVIDIA's manifests; from 13.1 on, the versions of the cuda-toolkit wheel
  versions: NVIDIA's manifests up to 13.0, then the requirements of the cuda-toolkit wheel

cuda:
  conda-toolkit: cudatoolkit
  releases:
    "10.0": {driver: "410.48", ptx: "6.3", oldest-gpu: "3.0", new-gpus: ["3.0", "5.0", "6.0", "7.0", "7.5"]}
    "10.1": {driver: "418.39", oldest-driver: "418.39", ptx: "6.4"}
    "10.2": {driver: "440.33", oldest-driver: "440.33", ptx: "6.5"}
    "11.0": {driver: "450.51.05", oldest-driver: "450.80.02", ptx: "7.0", oldest-gpu: "3.5", new-gpus: ["8.0"]}
    "11.1": {driver: "455.23", ptx: "7.1", new-gpus: ["8.6"]}
    "11.2": {driver: "460.27.03", ptx: "7.2"}
    "11.3": {driver: "465.19.01", ptx: "7.3"}
    "11.4":
      driver: "470.42.01"
      ptx: "7.4"
      redist: 11.4.4
      versions: {cublas: 11.6.1, cufft: 10.5.2, curand: 10.2.5, cusolver: 11.2.0, cusparse: 11.6.0, cufile: 1.0.2}
    "11.5":
      driver: "495.29.05"
      ptx: "7.5"
      redist: 11.5.2
      versions: {cublas: 11.7.3, cufft: 10.6.0, curand: 10.2.6, cusolver: 11.2.1, cusparse: 11.7.0, cufile: 1.1.0}
    "11.6":
      driver: "510.39.01"
      ptx: "7.6"
      redist: 11.6.2
      versions: {cublas: 11.8.1, cufft: 10.7.0, curand: 10.2.9, cusolver: 11.3.2, cusparse: 11.7.1, cufile: 1.2.0}
    "11.7":
      driver: "515.43.04"
      ptx: "7.7"
      redist: 11.7.1
      versions: {cublas: 11.10.1, cufft: 10.7.2.50, curand: 10.2.10, cusolver: 11.3.5, cusparse: 11.7.3, cufile: 1.3.0}
    "11.8":
      driver: "520.61.05"
      ptx: "7.8"
      redist: 11.8.0
      new-gpus: ["8.9", "9.0"]
      versions: {cublas: 11.11.3, cufft: 10.9.0, curand: 10.3.0, cusolver: 11.4.1, cusparse: 11.7.5, cufile: 1.4.0}
    "12.0":
      driver: "525.60.13"
      ptx: "8.0"
      redist: 12.0.1
      oldest-gpu: "5.0"
      versions: {cublas: 12.0.1, cufft: 11.0.0, curand: 10.3.1, cusolver: 11.4.2, cusparse: 12.0.0, cufile: 1.5.0}
    "12.1":
      driver: "530.30.02"
      ptx: "8.1"
      redist: 12.1.1
      versions: {cublas: 12.1.0, cufft: 11.0.2, curand: 10.3.2, cusolver: 11.4.4, cusparse: 12.0.2, cufile: 1.6.0}
    "12.2":
      driver: "535.54.03"
      ptx: "8.2"
      redist: 12.2.2
      versions: {cublas: 12.2.1, cufft: 11.0.8, curand: 10.3.3, cusolver: 11.5.0, cusparse: 12.1.1, cufile: 1.7.0}
    "12.3":
      driver: "545.23.06"
      ptx: "8.3"
      redist: 12.3.2
      versions: {cublas: 12.3.2, cufft: 11.0.11, curand: 10.3.4, cusolver: 11.5.3, cusparse: 12.1.3, cufile: 1.8.0}
    "12.4":
      driver: "550.54.14"
      ptx: "8.4"
      redist: 12.4.1
      versions: {cublas: 12.4.2, cufft: 11.2.0, curand: 10.3.5, cusolver: 11.6.0, cusparse: 12.3.0, cufile: 1.9.0}
    "12.5":
      driver: "555.42.02"
      ptx: "8.5"
      redist: 12.5.1
      versions: {cublas: 12.5.2, cufft: 11.2.3, curand: 10.3.6, cusolver: 11.6.2, cusparse: 12.4.1, cufile: 1.10.0}
    "12.6":
      driver: "560.28.03"
      ptx: "8.5"
      redist: 12.6.3
      versions: {cublas: 12.6.0, cufft: 11.2.6, curand: 10.3.7, cusolver: 11.6.4, cusparse: 12.5.2, cufile: 1.11.0}
    "12.8":
      driver: "570.26"
      ptx: "8.7"
      redist: 12.8.1
      new-gpus: ["10.0", "12.0"]
      versions: {cublas: 12.8.3, cufft: 11.3.3, curand: 10.3.9, cusolver: 11.7.2, cusparse: 12.5.7, cufile: 1.13.0}
    "12.9":
      driver: "575.51.03"
      ptx: "8.8"
      redist: 12.9.1
      new-gpus: ["10.3", "12.1"]
      versions: {cublas: 12.9.0, cufft: 11.4.0, curand: 10.3.10, cusolver: 11.7.4, cusparse: 12.5.9, cufile: 1.14.0}
    "13.0":
      driver: "580.65.06"
      ptx: "9.0"
      redist: 13.0.2
      oldest-gpu: "7.5"
      versions: {cublas: 13.0.0, cufft: 12.0.0, curand: 10.4.0, cusolver: 12.0.3, cusparse: 12.6.2, cufile: 1.15.0}
    "13.1":
      driver: "590.44.01"
      redist: 13.1.1
      versions: {cublas: 13.2.0, cufft: 12.1.0, curand: 10.4.1, cusolver: 12.0.7, cusparse: 12.7.2, cufile: 1.16.0}
    "13.2":
      driver: "595.45.04"
      redist: 13.2.1
      versions: {cublas: 13.3.0, cufft: 12.2.0, curand: 10.4.2, cusolver: 12.1.0, cusparse: 12.7.9, cufile: 1.17.0}
    "13.3":
      driver: "610"
      redist: 13.3.1
      versions: {cublas: 13.5.1, cufft: 12.3.0, curand: 10.4.3, cusolver: 12.2.2, cusparse: 12.8.1, cufile: 1.18.0}
    "13.4":
      driver: "615"
      redist: 13.4.2
      versions: {cublas: 13.7.0, cufft: 12.4.0, curand: 10.4.4, cusolver: 12.3.2, cusparse: 12.8.6, cufile: 1.19.0}
    "13.5":
      driver: "615" # a lower bound: that of 13.4
      redist: 13.5.1
      versions: {cublas: 13.10.0, cufft: 12.5.0, curand: 10.4.5, cusolver: 12.4.1, cusparse: 12.9.4, cufile: 1.20.0}
