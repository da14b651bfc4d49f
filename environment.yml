# The libraries that Tenon builds with. cmake/dependencies.cmake pins the same versions.
name: tenon
channels:
  - conda-forge
  - nodefaults
dependencies:
  - catch2=3.16.0
  - cli11=2.7.2
  - fmt=12.2.0
  - libboost-headers=1.91.0
  - libhwy=1.4.0
  - nlohmann_json=3.12.0
