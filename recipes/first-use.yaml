sources:
  first-use: each library's own quick start, cut down to what needs no network, no GPU and a few seconds

# A script that fails makes gpuenv look for other releases, so it keeps to calls that all of its `versions` have,
# and it skips what needs a package that is not installed.
first-use:
  - names: torch
    versions: ">=2.0"
    python: |
      import importlib, sys
      import torch
      try:
          compiled = torch.compile(lambda x: torch.sin(x) + x, backend="aot_eager")
      except RuntimeError as error:
          if "not supported" not in str(error) and "not yet supported" not in str(error):
              raise
          print("this release has no torch.compile for Python %d.%d" % sys.version_info[:2])
          sys.exit()
      x = torch.arange(4.0)
      assert torch.allclose(compiled(x), torch.sin(x) + x)
      # The default back end needs a C++ compiler or a GPU, so it is only imported.
      importlib.import_module("torch._inductor.compile_fx")
      importlib.import_module("torch.utils.cpp_extension")
      print("torch.compile traced a function")
  - names: torchvision
    versions: ">=0.5"
    python: |
      import torch, torchvision
      from PIL import Image
      from torchvision import transforms
      image = transforms.Compose([transforms.Resize(8), transforms.ToTensor()])(Image.new("RGB", (16, 16)))
      assert image.shape == (3, 8, 8)
      boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2]])
      assert torchvision.ops.nms(boxes, torch.tensor([0.9, 0.1]), 0.5).tolist() == [0]
      print("a transform and a compiled operator ran")
  - names: torchaudio
    versions: ">=0.7"
    python: |
      import torch, torchaudio
      assert torchaudio.transforms.Spectrogram(n_fft=64)(torch.rand(1, 256)).shape[1] == 33
      assert torchaudio.functional.lfilter(torch.rand(1, 8), torch.tensor([1.0, 0]), torch.tensor([1.0, 0])).shape == (1, 8)
      print("a spectrogram and a filter ran")
  - names: transformers
    versions: ">=3.0"
    lazy: ["transformers:AutoConfig", "transformers:AutoTokenizer"]
    python: |
      import importlib.util, sys, tempfile
      import transformers
      config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
      if importlib.util.find_spec("torch") is None:
          print("made a configuration; there is no torch to build a model with")
          sys.exit()
      import torch
      with tempfile.TemporaryDirectory() as folder:
          transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
          model = transformers.AutoModelForCausalLM.from_pretrained(folder)
      assert model(torch.tensor([[1, 2, 3]]))[0].shape == (1, 3, 16)
      print("saved, loaded and ran a small language model")
  - names: diffusers
    versions: ">=0.3"
    python: |
      import importlib.util, sys
      import diffusers
      if importlib.util.find_spec("torch") is None:
          print("there is no torch to build a model with")
          sys.exit()
      import torch
      model = diffusers.UNet2DModel(sample_size=4, block_out_channels=(32,), layers_per_block=1, down_block_types=("DownBlock2D",), up_block_types=("UpBlock2D",))
      assert model(torch.zeros(1, 3, 4, 4), 1).sample.shape == (1, 3, 4, 4)
      diffusers.DDPMPipeline(model, diffusers.DDPMScheduler())
      print("built and ran a small diffusion model")
  - names: accelerate
    versions: ">=0.3"
    python: |
      import accelerate, torch
      accelerator = accelerate.Accelerator(cpu=True)
      model = torch.nn.Linear(2, 1)
      model, optimizer = accelerator.prepare(model, torch.optim.SGD(model.parameters(), lr=0.1))
      accelerator.backward(model(torch.ones(1, 2)).sum())
      optimizer.step()
      print("trained for one step")
  - names: peft
    versions: ">=0.4"
    python: |
      import peft, torch, transformers
      model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0))
      model = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", r=2, fan_in_fan_out=True))
      assert model(input_ids=torch.tensor([[1, 2, 3]]))[0].shape == (1, 3, 16)
      print("ran a small model with a LoRA adapter")
  - names: datasets
    versions: ">=1.2"
    python: |
      import tempfile
      import datasets
      rows = datasets.Dataset.from_dict({"x": [1, 2]}).map(lambda row: {"y": row["x"] + 1})
      assert rows.with_format("numpy")[:]["y"].tolist() == [2, 3] if hasattr(rows, "with_format") else rows[1]["y"] == 3
      with tempfile.TemporaryDirectory() as folder:
          rows.save_to_disk(folder)
          assert datasets.load_from_disk(folder)[1]["y"] == 3
      print("mapped, saved and loaded a small dataset")
  - names: timm
    python: |
      import timm, torch
      assert timm.create_model("resnet18", num_classes=2).eval()(torch.zeros(1, 3, 32, 32)).shape == (1, 2)
      print("built and ran a small image model")
  - names: lightning
    versions: ">=1.8"
    python: &lightning |
      import importlib.util, tempfile
      import torch
      lightning = importlib.import_module("pytorch_lightning" if importlib.util.find_spec("lightning") is None else "lightning")
      class Model(lightning.LightningModule):
          def __init__(self):
              super().__init__()
              self.layer = torch.nn.Linear(2, 1)
          def training_step(self, batch, index):
              return self.layer(batch).sum()
          def configure_optimizers(self):
              return torch.optim.SGD(self.parameters(), lr=0.1)
      with tempfile.TemporaryDirectory() as folder:
          trainer = lightning.Trainer(accelerator="cpu", max_steps=1, logger=False, enable_checkpointing=False, enable_progress_bar=False, default_root_dir=folder)
          trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(2, 2)))
      print("trained for one step")
  - {names: pytorch-lightning, versions: ">=1.5", python: *lightning}
  - names: keras
    versions: ">=2.2"
    python: |
      import importlib.util, os
      os.environ["CUDA_VISIBLE_DEVICES"] = ""
      backends = [name for name in ("tensorflow", "jax", "torch") if importlib.util.find_spec(name)]
      os.environ.setdefault("KERAS_BACKEND", backends[0] if backends else "tensorflow")
      import numpy as np
      import keras
      model = keras.models.Sequential([keras.layers.Dense(1, input_shape=(2,))])
      model.compile(optimizer="sgd", loss="mse")
      model.train_on_batch(np.ones((2, 2), "float32"), np.ones((2, 1), "float32"))
      print("trained for one step")
  - names: flax
    versions: ">=0.3"
    python: |
      import os
      os.environ["JAX_PLATFORMS"] = "cpu"
      import jax
      from flax import linen
      layer, x = linen.Dense(3), jax.numpy.ones((1, 2))
      assert layer.apply(layer.init(jax.random.PRNGKey(0), x), x).shape == (1, 3)
      print("built and ran a layer")
  - names: numba
    python: |
      import numba
      import numpy as np
      assert numba.njit(lambda values: values.sum())(np.arange(4)) == 6
      print("compiled and ran a function")
  - names: librosa
    versions: ">=0.6"
    python: |
      import os, tempfile
      with tempfile.TemporaryDirectory() as folder:
          # It has Numba keep what it compiles, which must not be in the prefix.
          os.environ["NUMBA_CACHE_DIR"] = folder
          import librosa
          import numpy as np
          sound = np.sin(np.arange(2048, dtype="float32"))
          assert librosa.feature.melspectrogram(y=sound, sr=8000, n_fft=256, n_mels=8).shape[0] == 8
      print("made a mel spectrogram")
  - {names: pycuda, lazy: [pycuda.driver, pycuda.compiler]}
