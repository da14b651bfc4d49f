find_program(TENON_GXX NAMES g++-16 g++ NAMES_PER_DIR)
find_program(TENON_CLANGXX clang++-22)

tenon_add_tests(language_tests)
target_sources(language_tests PRIVATE compiler.cpp)
target_compile_definitions(language_tests PRIVATE
  TENON_GXX="${TENON_GXX}"
  TENON_CLANGXX="${TENON_CLANGXX}"
  TENON_HANA_INCLUDE_DIR="${TENON_HANA_INCLUDE_DIR}"
  TENON_HIGHWAY_INCLUDE_DIR="${TENON_HIGHWAY_INCLUDE_DIR}")
