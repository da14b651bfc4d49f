add_subdirectory(first_model)
add_subdirectory(toy)
