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
  namesakes: [accelerate, addict, aiohttp, albumentations, anthropic, astropy, av, bitsandbytes, bleach, blobfile,
              boto3, cachetools, chardet, chex, cloudpickle, colorama, colorlog, configargparse, dacite, dask, datasets,
              decord, deepdiff, deepspeed, diffusers, dill, dominate, easydict, editdistance, emoji, equinox, evaluate,
              faker, fastapi, fire, flask, flax, fsspec, ftfy, gdown, gradio, gymnasium, httpx,
              huggingface-hub, hypothesis, imageio, imageio-ffmpeg, imgaug, inflect, iopath, ipdb, ipywidgets, jax,
              jaxlib, jaxtyping, jiwer, jsonlines, kagglehub, keras, kornia, librosa, lightgbm, lightning, lmdb,
              loguru, lpips, lxml, mediapipe, ml-collections, mlflow, mmengine, modelscope, monai, more-itertools,
              moviepy, msgpack, munch, natsort, nibabel, ninja, nltk, numba, numexpr, omegaconf, onnx, open3d, openai,
              openpyxl, optax, optuna, orjson, peft, piq, plotly, plyfile, polars, prettytable, pyarrow, pycocotools,
              pydantic, pydicom, pydub, pygame, pyloudnorm, pypinyin, pyrender, pytest, pytorch-fid, pytorch-lightning,
              pytorch-msssim, resampy, rich, rouge-score, sacrebleu, safetensors, seaborn, sentence-transformers,
              sentencepiece, shapely, shortuuid, simplejson, smplx, sounddevice, soundfile, spacy, sqlalchemy,
              statsmodels, streamlit, sympy, tabulate, tenacity, tensorboard, tensorflow, tensorflow-datasets,
              tensorflow-hub, tensorflow-probability, termcolor, thop, tifffile, tiktoken, timm, tokenizers, torch,
              torch-geometric, torchaudio, torchdiffeq, torchinfo, torchmetrics, torchsummary, torchtext, torchvision,
              transformers, trimesh, triton, trl, typeguard, typer, tyro, ujson, ultralytics, unidecode, uvicorn, wandb,
              webdataset, websockets, xarray, xformers, xgboost, xmltodict, yacs, zarr]
  imported:
    Bio: biopython
    Crypto: pycryptodome
    IPython: ipython
    OpenGL: pyopengl
    SimpleITK: simpleitk
    absl: absl-py
    bs4: beautifulsoup4
    dotenv: python-dotenv
    fitz: pymupdf
    gin: gin-config
    git: gitpython
    haiku: dm-haiku
    hydra: hydra-core
    mpl_toolkits: matplotlib
    onnxruntime: onnxruntime-gpu
    open_clip: open-clip-torch
    pylab: matplotlib
    pynvml: nvidia-ml-py
    pywt: pywavelets
    skvideo: scikit-video
    tensorboardX: tensorboardx
    umap: umap-learn
    zmq: pyzmq
