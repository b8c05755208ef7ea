sources:
  releases: paddle/version in the wheels of the default index
  opens: paddle/phi/backends/dynload/dynamic_loader.cc in PaddlePaddle/Paddle
  prebuilt: PaddlePaddle's installation guide

indexes:
  paddle: https://www.paddlepaddle.org.cn/packages/stable

prebuilt:
  - {names: paddlepaddle-gpu, versions: ">=3.0.0a0", cudas: ["12.6", "12.9", "11.8", "13.0"], index: "paddle/cu{cu}",
     when-needed: true}

packages:
  - {names: paddlepaddle, gpu-build: paddlepaddle-gpu}
  - names: paddlepaddle-gpu
    stands-in-for: paddlepaddle
    imports: paddle
    wants: setuptools
    opens: [cudart, cublas, cudnn, cufft, curand, cusolver, cusparse, nvrtc]
    loads: ["paddle/*/libpaddle.so", paddle/fluid/core_avx.so]
    kernels-in: ["paddle/*/libpaddle.so", paddle/fluid/core_avx.so, "paddle/libs/libphi*.so"]
    build-info: {files: paddle/version/__init__.py, cuda: cuda_version, cudnn: cudnn_version}
    gpu-check: |
      DEVICE = "gpu"
      import numpy as np
      import paddle
      random = np.random.RandomState(0)
      a, images, filters = (random.rand(*shape).astype("float32") for shape in ((64, 64), (2, 3, 8, 8), (4, 3, 3, 3)))
      def compute(device):
          paddle.set_device(device)
          x, w, m = map(paddle.to_tensor, (images, filters, a))
          return paddle.matmul(m, m), paddle.nn.functional.conv2d(x, w, padding=1)
      for got, expected in zip(compute(DEVICE), compute("cpu")):
          assert got.place.is_gpu_place() == (DEVICE == "gpu"), "PaddlePaddle fell back to the CPU"
          np.testing.assert_allclose(got.numpy(), expected.numpy(), rtol=2e-2)
      print("matrix product and convolution agree with the CPU")
    releases:
      - versions: <2.2
        refuse: is too old for gpuenv, which supports PaddlePaddle 2.2 and later
      - {versions: ">=2.2,<2.5", cuda: "10.2", cudnn: 7.6.5}
      - {versions: ==2.5.0, cuda: "11.2", cudnn: 8.2.1}
      - {versions: ">=2.5.1,<3", cuda: "11.8", cudnn: 8.6.0}
      - {versions: "<2.6", constrains: numpy<2}
