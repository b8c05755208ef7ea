# TensorFlow 2.4 opens libcusolver.so.10, which only CUDA 11.0 has; its ptxas must know the RTX 3080.
python: "3.8"
packages: [tensorflow==2.4.0]
target: {gpus: [RTX 3080]}
