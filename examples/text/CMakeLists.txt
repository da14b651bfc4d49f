set(TEXT_EXAMPLE_CHECKPOINT "" CACHE PATH "The checkpoint's folder for examples/text; by default an untrained model")
if(TEXT_EXAMPLE_CHECKPOINT)
  set(checkpoint ${TEXT_EXAMPLE_CHECKPOINT})
else()
  set(checkpoint ${CMAKE_CURRENT_SOURCE_DIR}/untrained)
  set(weights RANDOM_WEIGHTS 1)
endif()

tenon_add_model(writer SOURCE ${checkpoint} ${weights})

add_executable(text_example main.cpp)
target_compile_definitions(text_example PRIVATE CHECKPOINT="${checkpoint}")
target_link_libraries(text_example PRIVATE writer tenon::pipeline)
