sources:
  imported: the top-level names in each project's wheels, which tests/real/test_names.py compares
  images: the tags of these images on Docker Hub, which begin with the release that they hold

# For reading a repository. A name is here only if one project is plainly meant by it.
projects:
  images:
    python: python
    pytorch/pytorch: torch
    tensorflow/tensorflow: tensorflow
  # Until that day, GPU support went by another name.
  earlier:
    tensorflow: {until: 2020-01-07, package: tensorflow-gpu}
  # Each of these projects has a module of its own name, with `_` for `-`.
  namesakes: [accelerate, addict, aiohttp, albumentations, av, bitsandbytes, boto3, colorama, configargparse, dacite,
              datasets, decord, deepspeed, diffusers, dill, easydict, evaluate, fastapi, fire, flax, ftfy, gdown,
              gradio, gymnasium, huggingface-hub, imageio, imageio-ffmpeg, inflect, jax, jaxlib, jsonlines, keras,
              kornia, librosa, lightning, lmdb, loguru, lpips, lxml, ml-collections, moviepy, natsort, nibabel, nltk,
              numba, omegaconf, onnx, openai, optax, peft, plotly, plyfile, prettytable, pyarrow, pycocotools, pydantic,
              pydub, pytest, pytorch-lightning, rich, sacrebleu, safetensors, seaborn, sentence-transformers,
              sentencepiece, shapely, sounddevice, soundfile, streamlit, sympy, tabulate, tensorboard, tensorflow,
              termcolor, tiktoken, timm, tokenizers, torch, torchaudio, torchmetrics, torchvision, transformers, trimesh,
              triton, typer, unidecode, uvicorn, wandb, webdataset, xformers, yacs]
  imported:
    IPython: ipython
    OpenGL: pyopengl
    absl: absl-py
    bs4: beautifulsoup4
    dotenv: python-dotenv
    hydra: hydra-core
    onnxruntime: onnxruntime-gpu
    open_clip: open-clip-torch
    tensorboardX: tensorboardx
    umap: umap-learn
