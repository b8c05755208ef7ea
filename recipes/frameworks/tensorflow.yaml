sources:
  releases: >-
    site/en/install/source.md in tensorflow/docs, and build_info.py in the wheels of 2.1 to 2.21
  opens: tsl/platform/default/dso_loader.cc and dlopen_checker.cc in google/tsl
  kernels, ptx: the fatbins of the wheels of 2.2 to 2.22
  check-env: the guide "Use a GPU" in tensorflow/docs
  env: tsl/platform/default/cuda_root_path.cc in google/tsl
  couples: README.md in tensorflow/text
  constrains: the errors of `import tensorflow` beside NumPy 2 and protobuf 4
  tensorflow-hub: its __init__.py, which imports pkg_resources; its requirement on tf-keras from 0.16 on
  loosens: the requirements of tensorflow 2.7 and 2.12

packages:
  - names: [tensorflow, tensorflow-gpu, tf-nightly]
    # TensorFlow joins these names from parts at run time, so no string in its binaries shows them.
    opens: [cudart, cublas, cufft, curand, cusolver, cusparse, cudnn, ptxas]
    loads: ["*/_pywrap_tensorflow_internal.so"]
    kernels-in: ["*/_pywrap_tensorflow_internal.so", "*/libtensorflow_cc.so.2"]
    build-info: {files: "tensorflow*/python/platform/build_info.py", cuda: cuda_version, cudnn: cudnn_version}
    env: {XLA_FLAGS: "--xla_gpu_cuda_data_dir={cuda-root}"}
    check-env: {TF_FORCE_GPU_ALLOW_GROWTH: "true"}
    conda-names: tensorflow-base
    imports: tensorflow
    loaded-check: |
      import ctypes, glob, os, sys
      import tensorflow as tf
      # TensorFlow opens its CUDA libraries only once it has found a GPU, so its loader is called directly.
      root = os.path.dirname(os.path.dirname(tf.__file__))
      framework = ctypes.CDLL(sorted(glob.glob(root + "/tensorflow*/libtensorflow_framework.so.[12]"))[0])
      opened = []
      for name in ("CudaRuntime", "Cublas", "Cufft", "Curand", "Cusolver", "Cusparse", "Cudnn"):
          function = "Get%sDsoHandle" % name
          for space in ("15stream_executor", "3tsl"):
              get = getattr(framework, "_ZN%s8internal9DsoLoader%d%sEv" % (space, len(function), function), None)
              if get is not None:
                  result = (ctypes.c_size_t * 8)()  # a StatusOr<void*>, whose first word is 0 or 1 when it is OK
                  get(result)
                  if result[0] > 1:
                      sys.exit("TensorFlow's loader cannot open " + name)
                  opened.append(name)
      if not {"CudaRuntime", "Cublas", "Cudnn"} <= set(opened):
          sys.exit("TensorFlow's loader for CUDA is not where it is known to be, so nothing was tested")
      print("its own loader opened " + ", ".join(opened))
    gpu-check: |
      DEVICE = "GPU"
      import numpy as np
      import tensorflow as tf
      assert tf.config.experimental.list_physical_devices(DEVICE), "TensorFlow sees no GPU and would run on the CPU"
      tf.config.set_soft_device_placement(False)
      random = np.random.RandomState(0)
      a, images, filters = (random.rand(*shape).astype("float32") for shape in ((64, 64), (2, 8, 8, 3), (3, 3, 3, 4)))
      def compute(device):
          with tf.device(device):
              x, w = tf.identity(images), tf.identity(filters)
              with tf.GradientTape() as tape:
                  tape.watch([x, w])
                  y = tf.nn.conv2d(x, w, 1, "SAME")
              return [tf.matmul(a, a), y] + tape.gradient(y, [x, w])
      for got, expected in zip(compute(DEVICE + ":0"), compute("CPU:0")):
          assert DEVICE in got.device, "TensorFlow fell back to the CPU"
          np.testing.assert_allclose(got.numpy(), expected.numpy(), rtol=2e-2)
      version = tuple(int(part) for part in tf.__version__.split(".")[:2])
      if version >= (2, 1):
          compiled = tf.function(lambda x: tf.sin(x) + x, **{"jit_compile" if version >= (2, 5) else "experimental_compile": True})
          with tf.device(DEVICE + ":0"):
              got = compiled(tf.identity(a))
          assert DEVICE in got.device, "XLA fell back to the CPU"
          np.testing.assert_allclose(got.numpy(), np.sin(a) + a, rtol=1e-3)
      print("matrix product, convolution and XLA agree with the CPU")
    releases:
      - versions: <1.13
        refuse: is too old for gpuenv, which supports TensorFlow 1.13 and later
      - versions: <2.0
        gpu-check: |
          DEVICE = "GPU"
          import numpy as np
          import tensorflow as tf
          random = np.random.RandomState(0)
          a, images, filters = (random.rand(*shape).astype("float32") for shape in ((64, 64), (2, 8, 8, 3), (3, 3, 3, 4)))
          def compute(device):
              # A session refuses a device that is not there. Placeholders keep it from folding the work away.
              with tf.Graph().as_default(), tf.device(device), tf.Session() as session:
                  m, x, w = (tf.placeholder("float32", value.shape) for value in (a, images, filters))
                  y = tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME")
                  return session.run([tf.matmul(m, m), y] + tf.gradients(y, [x, w]), {m: a, x: images, w: filters})
          for got, expected in zip(compute("/" + DEVICE + ":0"), compute("/CPU:0")):
              np.testing.assert_allclose(got, expected, rtol=2e-2)
          print("matrix product and convolution agree with the CPU")
      # It links its CUDA libraries, so importing it opens them all.
      - {versions: ==1.13.*, loaded-check: ""}
      - {versions: ">=2.1,<2.4", cuda: "10.1", cudnn: "7.6"}
      - {versions: ==2.4.*, cuda: "11.0", cudnn: "8.0"}
      - {versions: ">=2.5,<2.12", cuda: "11.2", cudnn: "8.1"}
      - {versions: ">=2.12,<2.14", cuda: "11.8", cudnn: "8.6"}
      - {versions: ==2.14.*, cuda: "11.8", cudnn: "8.7"}
      - {versions: ==2.15.*, cuda: "12.2", cudnn: "8.9"}
      - {versions: ">=2.16,<2.18", cuda: "12.3", cudnn: "8.9"}
      - {versions: ">=2.18,<2.22", cuda: "12.5", cudnn: "9.3"}
      # Its collective operations open NCCL.
      - {versions: ">=2.15", opens: [cudart, cublas, cufft, curand, cusolver, cusparse, cudnn, nccl, ptxas]}
      - {versions: ">=2.2,<2.4", kernels: [sm_35, sm_37, sm_52, sm_60, sm_61, sm_70, compute_70], ptx: "6.4"}
      - {versions: ">=2.4,<2.15", kernels: [sm_35, sm_50, sm_60, sm_70, sm_75, sm_80, compute_80], ptx: "7.0"}
      - {versions: ">=2.5,<2.12", ptx: "7.2"}
      - {versions: ">=2.12,<2.15", ptx: "7.8"}
      - {versions: ==2.15.*, kernels: [sm_50, sm_60, sm_70, sm_75, sm_80, compute_80], ptx: "8.1"}
      - {versions: ==2.16.*, kernels: [sm_50, sm_60, sm_70, sm_80, sm_90, compute_90], ptx: "8.1"}
      - {versions: ">=2.17,<2.23", kernels: [sm_60, sm_70, sm_80, sm_89, sm_90, compute_90], ptx: "8.3"}
      - {versions: ==2.17.*, ptx: "8.1"}
      - {versions: <2.18, constrains: numpy<2}
      - {versions: <2.9, constrains: [numpy<2, protobuf<3.21]}
      # Its recurrent layers fail beside NumPy 1.20, and its saved models beside h5py 3.
      - {versions: <2.0, constrains: [numpy<1.20, protobuf<3.21, h5py<3]}
      # These pin releases that were published without a wheel; later TensorFlows accept their successors.
      - {versions: ">=2.4,<2.7", loosens: ["termcolor>=1.1.0", "wrapt>=1.12.1,<1.15", "clang>=5.0"]}
  - names: tensorflow
    stands-in-for: tensorflow-cpu
    releases:
      # GPU support came to this name in 2.1, after one earlier release.
      - {versions: "<2.1,!=1.15.0", opens: [], loaded-check: "", gpu-check: "", gpu-build: tensorflow-gpu}
      - {versions: ==1.15.0, cuda: "10.0", cudnn: "7.4"}
  - {names: tensorflow-cpu, gpu-build: tensorflow}
  - names: tensorflow-gpu
    stands-in-for: [tensorflow, tensorflow-cpu]
    releases:
      - {versions: <2.1, cuda: "10.0", cudnn: "7.4"}
      - versions: ">=2.12"
        refuse: is a placeholder that holds no TensorFlow
        hint: ask for `tensorflow`, which has GPU support
  - names: tensorflow-text
    couples: {with: tensorflow, numbers: 2}
    loads: "tensorflow_text/python/*.so"
    imports: tensorflow_text
    releases:
      - {versions: <2.15, constrains: tensorflow-hub<0.16}
  - names: tensorflow-hub
    releases:
      - {versions: "<=0.16.1", requires: setuptools<81}
  # The nightly build has the same files.
  - {names: tensorboard, stands-in-for: tb-nightly, twins-may-differ: true}
