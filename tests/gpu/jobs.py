"""The programs that run.py starts on the GPU."""

# Holds all the memory that it can get on each GPU, until its input closes.
FILL = """
import ctypes, sys
driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
assert driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0
for device in range(count.value):
    context, address, size = ctypes.c_void_p(), ctypes.c_uint64(), 1 << 32
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    while size >= 1 << 21:
        if driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) != 0:
            size //= 2
print("full", flush=True)
sys.stdin.read()
"""

COMPILE = """
import torch
x = torch.rand(1024, device="cuda")
assert torch.allclose(torch.compile(lambda x: torch.sin(x) + x)(x), torch.sin(x) + x, atol=1e-5)
"""

# NCCL refuses two ranks on one GPU.
RANK = """
import os, torch, torch.distributed as group
rank, several = int(os.environ["RANK"]), torch.cuda.device_count() > 1
torch.cuda.set_device(rank if several else 0)
group.init_process_group("nccl" if several else "gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1).cuda())
model(torch.full((1, 1), rank + 1.0, device="cuda")).sum().backward()
assert model.module.weight.grad.item() == 1.5
group.destroy_process_group()
"""

KERNEL = """
__global__ void kernel() {}
extern "C" const char* launch() {
    kernel<<<1, 1>>>();
    const cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
"""

KERNEL_MODULE = """
import ctypes, os
launch = ctypes.CDLL(os.path.dirname(__file__) + "/libkernel.so").launch
launch.restype = ctypes.c_char_p
"""

KERNEL_KNOWLEDGE = """
packages:
  - names: misfit
    loads: misfit/libkernel.so
    cuda: "{cuda}"
    gpu-check: |
      import misfit
      error = misfit.launch()
      assert error is None, error.decode()
"""
