# With trained weights, write WEIGHTS tiny_lm.safetensors.
tenon_add_model(tiny_lm SOURCE tiny_lm.cpp RANDOM_WEIGHTS 1 PRECISION int8)

add_executable(first_model main.cpp)
target_link_libraries(first_model PRIVATE tiny_lm tenon::host)
