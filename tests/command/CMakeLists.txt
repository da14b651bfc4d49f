find_program(TENON_GCC NAMES g++-16 g++ NAMES_PER_DIR)
find_program(TENON_CLANG NAMES clang++-22)
find_program(TENON_BROWSER NAMES chromium chromium-browser google-chrome)

tenon_add_tests(command_tests)
target_compile_definitions(command_tests PRIVATE TENON_GCC="${TENON_GCC}" TENON_CLANG="${TENON_CLANG}" TENON_BROWSER="${TENON_BROWSER}")
