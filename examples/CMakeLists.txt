add_subdirectory(first_model)
add_subdirectory(text)
add_subdirectory(toy)

# The programs for boards, on a desktop.
add_library(desktop_board OBJECT firmware/desktop.c)
target_include_directories(desktop_board PUBLIC firmware/board)

tenon_add_model(story SOURCE toy LINK_WEIGHTS)
add_executable(toy_story firmware/main.c)
target_link_libraries(toy_story PRIVATE story tenon::decoding desktop_board)

tenon_add_model(vibration SOURCE from-pytorch/vibration.cpp WEIGHTS from-pytorch/vibration.safetensors
                PRECISION int8 LINK_WEIGHTS)
add_executable(from_pytorch from-pytorch/main.c)
target_include_directories(from_pytorch PRIVATE from-pytorch)
target_link_libraries(from_pytorch PRIVATE vibration desktop_board)
set_source_files_properties(from-pytorch/main.c PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/from-pytorch/held_out.bin)
