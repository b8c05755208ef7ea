sources:
  releases: CHANGELOG.md in OpenNMT/CTranslate2, and the vendored libraries in the wheels of 3.24 to 4.9
  kernels, ptx: the fatbins of the wheels of 3.0 to 4.9
  opens: src/cuda/cublas_stub.cc in OpenNMT/CTranslate2; its vendored cuDNN is only the front library
  requires: faster_whisper/utils.py, which imports what only huggingface-hub before 1.0 brought along

packages:
  - names: ctranslate2
    imports: ctranslate2
    gpu-check: |
      DEVICE = "cuda"
      import tempfile
      import ctranslate2
      import numpy as np
      from ctranslate2.specs import TransformerDecoderModelSpec, model_spec
      assert DEVICE == "cpu" or ctranslate2.get_cuda_device_count() > 0, "CTranslate2 sees no GPU"
      # CTranslate2 exposes no single operator, so a one-layer decoder with random weights is run.
      width, words, random = 16, ["<unk>", "<s>", "</s>", "a"], np.random.RandomState(0)
      def fill(spec, path, value):
          if value is None:
              owner, name = ([""] + path.split("/"))[-2:]
              rows = 3 * width if path.endswith("attention/linear_0/weight") else len(words) if owner in ("embeddings", "projection") else width
              setattr(spec, name, random.randn(*((rows, width) if name == "weight" else (width,))).astype("float32") / 4)
      spec = TransformerDecoderModelSpec.from_config(1, 2)
      model_spec.visit_spec(spec, fill)
      spec.register_vocabulary(words)
      spec.validate()
      spec.optimize()
      with tempfile.TemporaryDirectory() as folder:
          spec.save(folder)
          tried, reference = (ctranslate2.Generator(folder, device=device) for device in (DEVICE, "cpu"))
      assert tried.device == DEVICE, "CTranslate2 fell back to the CPU"
      got, expected = (each.score_batch([["<s>", "a", "a"]])[0].log_probs for each in (tried, reference))
      np.testing.assert_allclose(got, expected, rtol=2e-2)
      print("a small transformer agrees with the CPU")
    releases:
      - versions: <3.0
        refuse: is too old for gpuenv, which supports CTranslate2 3.0 and later
      - {versions: ==3.*, cuda: "11.2", cudnn: 8.1.1, opens: [cublas, cudnn]}
      - {versions: ">=4.0,<4.5", cuda: "12.2", cudnn: 8.9.7, opens: [cublas, cudnn]}
      - {versions: ">=4.5,<4.6.3", cuda: "12.2", cudnn: 9.1.0, opens: [cublas, cudnn]}
      - {versions: ">=4.6.1,<4.6.3", cuda: "12.4"}
      - {versions: ">=4.6.3,<4.10", cuda: "12.8", opens: cublas}
      - {versions: ==3.*, kernels: [sm_35, sm_50, sm_53, sm_60, sm_61, sm_70, sm_75, sm_80, sm_86, compute_86], ptx: "7.2"}
      - {versions: ">=4.0,<4.9", kernels: [sm_53, sm_60, sm_61, sm_70, sm_75, sm_80, sm_86, compute_86], ptx: "8.2"}
      - {versions: ">=4.9,<4.10", kernels: [sm_53, sm_60, sm_61, sm_70, sm_75, sm_80, sm_86, sm_100, sm_120, compute_86]}
      - {versions: ">=4.6.1,<4.6.3", ptx: "8.4"}
      - {versions: ">=4.6.3,<4.10", ptx: "8.7"}
  - names: faster-whisper
    releases:
      - {versions: ">=0.6,<1.2.1", requires: requests}
