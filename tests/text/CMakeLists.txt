if(NOT TENON_TEXT)
  return()
endif()

tenon_add_tests(text_tests tenon_text)

# For tests/checkpoints/test_tokenizers.py and bench/tokenizer.py.
add_executable(text_driver driver.cpp)
target_link_libraries(text_driver PRIVATE tenon_text nlohmann_json::nlohmann_json)
# As the command is. Unoptimised copies of std::string's functions would also slow the library.
target_compile_options(text_driver PRIVATE -O1)
