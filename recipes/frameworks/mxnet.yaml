sources:
  cuda: the names of its projects on the Python index

packages:
  - {names: mxnet, gpu-build: mxnet-cu117}
  - names: mxnet-cu1*
    stands-in-for: mxnet
    imports: mxnet
    loads: mxnet/libmxnet.so
    kernels-in: mxnet/libmxnet.so
    gpu-check: |
      DEVICE = "gpu"
      import mxnet as mx
      import numpy as np
      random = np.random.RandomState(0)
      values = [random.rand(*shape) for shape in ((64, 64), (2, 3, 8, 8), (4, 3, 3, 3))]
      def compute(device):
          a, x, w = (mx.nd.array(each, ctx=mx.Context(device)) for each in values)
          return mx.nd.dot(a, a), mx.nd.Convolution(x, w, kernel=(3, 3), num_filter=4, no_bias=True)
      for got, expected in zip(compute(DEVICE), compute("cpu")):
          assert got.context.device_type == DEVICE, "MXNet fell back to the CPU"
          np.testing.assert_allclose(got.asnumpy(), expected.asnumpy(), rtol=2e-2)
      print("matrix product and convolution agree with the CPU")
  - {names: mxnet-cu100, cuda: "10.0"}
  - {names: mxnet-cu101, cuda: "10.1"}
  - {names: mxnet-cu102, cuda: "10.2"}
  - {names: mxnet-cu110, cuda: "11.0"}
  - {names: mxnet-cu112, cuda: "11.2"}
  - {names: mxnet-cu113, cuda: "11.3"}
  - {names: mxnet-cu114, cuda: "11.4"}
  - {names: mxnet-cu115, cuda: "11.5"}
  - {names: mxnet-cu116, cuda: "11.6"}
  - {names: mxnet-cu117, cuda: "11.7"}
