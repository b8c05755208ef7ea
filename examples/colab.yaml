# Checked against Colab's GPUs, driver and glibc, wherever it is built.
python: "3.11"
packages: [faster-whisper==1.1.0, ctranslate2==4.5.0]
target: colab
