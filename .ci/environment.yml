# The Python for CI. Its PyTorch comes from here, since that of PyPI brings gigabytes of CUDA.
name: tenon-ci
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - pip
