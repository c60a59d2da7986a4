# The stand-in for Oracle's client library. It is for tests only and is never installed.
cmake_minimum_required(VERSION 3.18)
project(oracle_stand_in C)

find_package(Threads REQUIRED)
add_library(clntsh MODULE address.c attribute.c connection.c handle.c message.c statement.c value.c)
set_target_properties(clntsh PROPERTIES
    C_STANDARD 11
    C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/sim")
target_compile_definitions(clntsh PRIVATE _GNU_SOURCE)
# Oracle fixes the signatures, and callers find the functions with dlsym.
target_compile_options(clntsh PRIVATE
    -O2 -Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-prototypes)
target_link_libraries(clntsh PRIVATE Threads::Threads m)
