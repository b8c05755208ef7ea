sources:
  loads: llama_cpp/llama_cpp.py in abetlen/llama-cpp-python

packages:
  - names: llama-cpp-python
    imports: llama_cpp
    loads: "llama_cpp/*libllama.so"
    kernels-in: ["llama_cpp/*libllama.so", "llama_cpp/lib/libggml*.so"]
