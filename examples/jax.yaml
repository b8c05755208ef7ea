# XLA finds ptxas and libdevice in the prefix.
python: "3.12"
packages: ["jax[cuda12]"]
