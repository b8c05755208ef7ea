sources:
  releases: CHANGELOG.md in jax-ml/jax, and the with-cuda extra of the plug-in's wheels
  couples: jaxlib/plugin_support.py in jax-ml/jax, which skips a plug-in of another version with only a warning
  requires: check_jaxlib_version in jax/_src/lib/__init__.py, and the wheels' metadata
  check-env: the page "GPU memory allocation" of JAX
  opens: jax_plugins/cuda/__init__.py in jax-ml/jax

packages:
  - names: jax
    imports: jax
    gpu-build: "jax[cuda12]"
    gpu-through: ["jax_cuda*", "jaxlib-*cuda*"]
    releases:
      # These leave jaxlib to an extra, and do not work with one that is newer than they are.
      - {versions: <0.4.30, requires: jaxlib<0.4.30}
      - {versions: <0.4.13, requires: jaxlib<0.4.13}
  - names: [jax-cuda*-plugin, jax-cuda*-pjrt]
    couples: {with: jaxlib, numbers: 3}
    env: {XLA_FLAGS: "--xla_gpu_cuda_data_dir={cuda-root}"}
    imports: []
    preloads: true
  - names: jax-cuda*-pjrt
    loads: "jax_plugins/*/xla_cuda_plugin.so"
  - names: jax-cuda*-plugin
    # Its CUDA and cuDNN are those that its with-cuda extra asks for, whether or not that is installed.
    opens: [cudart, cublas, cufft, cusolver, cusparse, cupti, cudnn, nccl, ptxas]
    check-env: {XLA_PYTHON_CLIENT_PREALLOCATE: "false"}
    gpu-check: |
      DEVICE = "gpu"
      import jax
      import numpy as np
      gpu, cpu = jax.devices(DEVICE)[0], jax.devices("cpu")[0]
      random = np.random.RandomState(0)
      inputs = [random.rand(*shape).astype("float32") for shape in ((64, 64), (2, 3, 8, 8), (4, 3, 3, 3))]
      @jax.jit
      def compute(a, images, filters):
          convolve = lambda x, w: jax.lax.conv(x, w, (1, 1), "SAME")
          gradients = jax.grad(lambda x, w: convolve(x, w).sum(), (0, 1))(images, filters)
          return (a @ a, jax.numpy.sin(a), convolve(images, filters)) + gradients
      for got, expected in zip(compute(*jax.device_put(inputs, gpu)), compute(*jax.device_put(inputs, cpu))):
          assert got.devices() == {gpu} and gpu.platform == DEVICE, "JAX fell back to the CPU"
          np.testing.assert_allclose(got, expected, rtol=2e-2)
      print("matrix product and convolution, compiled by XLA, agree with the CPU")
