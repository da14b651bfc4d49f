tenon_add_tests(compiler_tests)

# These tests declare models, whose Tensor is not that of tests/support.
set_target_properties(compiler_tests PROPERTIES UNITY_BUILD OFF)
