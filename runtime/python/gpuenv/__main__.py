from .programs import gpuenv

gpuenv()
