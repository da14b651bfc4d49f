tenon_add_tests(firmware_tests)
target_compile_definitions(firmware_tests PRIVATE
  TENON_CC="${CMAKE_C_COMPILER}" TENON_CXX="${CMAKE_CXX_COMPILER}"
  TENON_TOY_STORY="$<TARGET_FILE:toy_story>" TENON_FROM_PYTORCH="$<TARGET_FILE:from_pytorch>"
  TENON_HAS_TEXT=$<BOOL:${TENON_TEXT}>)
add_dependencies(firmware_tests toy_story from_pytorch)
