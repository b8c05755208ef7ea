# CTranslate2 opens cuDNN 9 and cuBLAS 12 and declares neither; gpuenv brings both.
python: "3.11"
packages:
  - faster-whisper==1.1.0
  - ctranslate2==4.5.0
