# A window of 9 and chunks of 4 make a ring that soon wraps.
tenon_add_model(small_lm SOURCE ../oracles/fixtures/mistral_bare_window CHUNK 4)
tenon_add_model(small_mt SOURCE ../oracles/fixtures/marian_copies TARGET portable)
tenon_add_model(wide_lm SOURCE wide.cpp RANDOM_WEIGHTS 1)

add_executable(only_samples only_samples.c)
target_compile_options(only_samples PRIVATE -std=c99 -pedantic-errors)
target_link_libraries(only_samples PRIVATE small_lm tenon::decoding)

tenon_add_tests(decoding_tests small_lm small_mt wide_lm banded_bytes translator tenon::decoding)
add_dependencies(decoding_tests only_samples)
target_compile_definitions(decoding_tests PRIVATE
  TENON_NM="${CMAKE_NM}"
  TENON_DECODING_LIBRARY="$<TARGET_FILE:tenon_decoding>"
  TENON_ONLY_SAMPLES="$<TARGET_FILE:only_samples>")
