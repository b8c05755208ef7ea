# For a notebook without a network: gpuenv build examples/notebook.yaml --pack whisper.pack
python: "3.11"
packages:
  - faster-whisper==1.1.0
  - ctranslate2==4.5.0
  - ipykernel
target: colab
