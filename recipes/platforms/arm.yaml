sources:
  without-cuda: the wheels for aarch64 on the Python index, which hold no GPU code
  kernels: the fatbins of torch's wheels for aarch64, from 2.11 on; a build reads those of the others
platforms: linux-aarch64

packages:
  - {names: [ctranslate2, tensorflow, tf-nightly], without-cuda: true}
  - names: torch
    kernels: []
