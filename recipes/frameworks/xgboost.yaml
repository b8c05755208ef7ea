sources:
  opens: src/collective/nccl_stub.cc in dmlc/xgboost; its requirement on NCCL's wheel tells its CUDA

packages:
  - {names: xgboost-cpu, gpu-build: xgboost, stands-in-for: xgboost}
  - {names: xgboost-cu1*, stands-in-for: xgboost}
  - names: [xgboost, xgboost-cu1*]
    imports: xgboost
    loads: xgboost/lib/libxgboost.so
    kernels-in: xgboost/lib/libxgboost.so
    releases:
      - versions: ">=2.1"
        opens: nccl
        gpu-check: |
          DEVICE = "cuda"
          import json
          import numpy as np
          import xgboost
          x = np.random.RandomState(0).rand(256, 4)
          data = xgboost.DMatrix(x, x[:, 0])
          model = xgboost.train({"device": DEVICE, "verbosity": 0}, data, 20)
          used = json.loads(model.save_config())["learner"]["generic_param"]["device"]
          assert used.startswith(DEVICE), "XGBoost fell back to the CPU"
          assert np.abs(model.predict(data) - x[:, 0]).mean() < 0.02, "the trees did not learn"
          print("boosted trees learn a feature")
