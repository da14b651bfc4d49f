tenon_add_model(toy SOURCE toy)

add_executable(toy_walkthrough walkthrough.c)
target_link_libraries(toy_walkthrough PRIVATE toy)
