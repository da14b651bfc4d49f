# main.c as a cross build: configure this folder with --toolchain cortex-m4.cmake.
cmake_minimum_required(VERSION 4.4)
project(firmware C CXX)

include(FetchContent)
FetchContent_Declare(tenon SOURCE_DIR ${CMAKE_CURRENT_LIST_DIR}/../..)
FetchContent_MakeAvailable(tenon)
tenon_add_model(story SOURCE toy TARGET cortex-m4 RAM 8K FLASH 32K)

set(board ${CMAKE_CURRENT_LIST_DIR}/board)
add_executable(firmware.elf main.c ${board}/board.c)
target_include_directories(firmware.elf PRIVATE ${board})
target_link_libraries(firmware.elf PRIVATE story)
target_link_options(firmware.elf PRIVATE -nostartfiles -Wl,--gc-sections -L${board} -Tmps2-an386.ld)
