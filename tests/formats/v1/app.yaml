python: "3.11"
packages: [app>=1]
requirements: [--pre]
exclude: [other]
overrides: [lib<3]
as-of: 2024-01-01
build: {lib: {requires: [tool]}}
target: {gpus: [T4], driver: "535", glibc: "2.31"}
image: {base: ./base}
