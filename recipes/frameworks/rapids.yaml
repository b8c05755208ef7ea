sources:
  loads: load_library in the packages libcudf, libcuml and their like
  placeholders: the projects without a suffix on the Python index

packages:
  - names: [cudf, cuml, cugraph]
    refuse: is a placeholder that holds no library
    hint: add `-cu12` or `-cu13` to its name
  - names: ["libcudf-cu1?", "libcuml-cu1?", "libcuvs-cu1?", "libraft-cu1?", "libcugraph-cu1?"]
    loads: &libraries ["*/lib64/libcudf.so", "*/lib64/libcuml*.so", "*/lib64/libcuvs.so", "*/lib64/libraft.so",
                       "*/lib64/libcugraph.so"]
    kernels-in: *libraries
  - {names: ["*cudf-cu11", "*cuml-cu11", "*cugraph-cu11", "*cuvs-cu11", libraft-cu11], cuda: "11"}
  - {names: ["*cudf-cu12", "*cuml-cu12", "*cugraph-cu12", "*cuvs-cu12", libraft-cu12], cuda: "12"}
  - {names: ["*cudf-cu13", "*cuml-cu13", "*cugraph-cu13", "*cuvs-cu13", libraft-cu13], cuda: "13"}
  - names: "cudf-cu1?"
    imports: cudf
    gpu-check: |
      DEVICE = "cudf"
      import importlib
      frame = importlib.import_module(DEVICE).DataFrame({"key": [0, 1, 0, 1], "value": [1, 2, 3, 4]})
      sums = frame.groupby("key")["value"].sum().sort_index()
      assert sums.to_numpy().tolist() == [4, 6], "a sum by groups is wrong"
      print("a sum by groups is right")
  - names: "cuml-cu1?"
    imports: cuml
    gpu-check: |
      DEVICE = "cuml"
      import importlib
      import numpy as np
      x = np.random.RandomState(0).rand(64, 2).astype("float32")
      model = importlib.import_module(DEVICE + ".linear_model").LinearRegression().fit(x, x @ np.float32([2, 3]))
      np.testing.assert_allclose(model.coef_, [2, 3], rtol=2e-2)
      print("a linear regression finds its coefficients")
