# The libraries that Tenon builds with. cmake/dependencies.cmake pins the same versions.
name: tenon
channels:
  - conda-forge
  - nodefaults
dependencies:
  - catch2=3.16.0
  - cli11=2.7.2
  - eigen=5.0.1
  - fmt=12.2.0
  - indicators=2.3
  - libboost-headers=1.91.0
  - libhwy=1.4.0
  - libsentencepiece=0.2.1
  - libsndfile=1.2.2
  - libutf8proc=2.11.3
  - nlohmann_json=3.12.0
  - pcre2=10.47
  - soxr=0.1.3
