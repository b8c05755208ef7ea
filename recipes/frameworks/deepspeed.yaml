sources:
  runs-nvcc: installed_cuda_version in op_builder/builder.py, which importing it calls on a machine with a GPU

packages:
  - {names: deepspeed, imports: deepspeed, runs-nvcc: true, wants: setuptools}
