tenon_add_tests(pipeline_tests tenon_pipeline)
add_dependencies(pipeline_tests text_example)
target_compile_definitions(pipeline_tests PRIVATE
  TENON_TEXT=$<BOOL:${TENON_TEXT}>
  TENON_AUDIO=$<BOOL:${TENON_AUDIO}>
  TENON_TEXT_EXAMPLE="$<$<NOT:$<BOOL:${TEXT_EXAMPLE_CHECKPOINT}>>:$<TARGET_FILE:text_example>>")
