# Gets CUDA 11.2 and cuDNN 8.1, with no link from one libcusolver to another.
python: "3.8"
packages: [tensorflow-gpu==2.5.0, Pillow==8.2.0]
