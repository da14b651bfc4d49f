# What CI needs for the tests that compare with PyTorch and transformers, and to lint Python.
name: tenon-ci
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - transformers=5.17.0
  - pip
