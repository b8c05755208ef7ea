sources:
  releases: paddle/version.py in the wheels of the default index
  prebuilt: PaddlePaddle's installation guide

indexes:
  paddle: https://www.paddlepaddle.org.cn/packages/stable

prebuilt:
  - {names: paddlepaddle-gpu, versions: ">=3.0.0a0", cudas: ["12.6", "12.9", "11.8", "13.0"], index: "paddle/cu{cu}",
     when-needed: true}
