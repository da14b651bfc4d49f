tenon_add_tests(files_tests)
target_compile_definitions(files_tests PRIVATE TENON_TEXT=$<BOOL:${TENON_TEXT}> TENON_COMPILER="${CMAKE_CXX_COMPILER}")
