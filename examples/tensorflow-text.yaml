# tensorflow-text must be of the same minor release as TensorFlow.
python: "3.9"
packages: [tensorflow==2.10.0, tensorflow-text]
