# Defines the target `odpic`: ODPI-C 4.6 to 6, from a source tree, a prefix or the system.
set(ODPIC_SOURCE_DIR "" CACHE PATH "An ODPI-C source tree to compile into the binary")
set(ODPIC_ROOT "" CACHE PATH "A prefix that holds include/dpi.h and lib/libodpic.so")

if(ODPIC_SOURCE_DIR)
    add_library(odpic STATIC ${ODPIC_SOURCE_DIR}/embed/dpi.c)
    target_compile_options(odpic PRIVATE -w)
    target_include_directories(odpic SYSTEM PUBLIC ${ODPIC_SOURCE_DIR}/include)
    target_link_libraries(odpic PUBLIC ${CMAKE_DL_LIBS})
    return()
endif()

# scripts/install-deps unpacks Debian's packages here when the system has none.
set(unpacked ${CMAKE_SOURCE_DIR}/.deps/odpic/usr)
find_path(ODPIC_INCLUDE_DIR dpi.h HINTS ${ODPIC_ROOT}/include PATHS ${unpacked}/include)
find_library(ODPIC_LIBRARY odpic HINTS ${ODPIC_ROOT}/lib PATHS ${unpacked}/lib/${CMAKE_LIBRARY_ARCHITECTURE})
if(NOT ODPIC_INCLUDE_DIR OR NOT ODPIC_LIBRARY)
    message(FATAL_ERROR "ODPI-C was not found. On Debian, run `make`, which fetches it. Elsewhere, "
                        "pass -DODPIC_ROOT=PREFIX or -DODPIC_SOURCE_DIR=FOLDER.")
endif()
add_library(odpic INTERFACE)
target_include_directories(odpic SYSTEM INTERFACE ${ODPIC_INCLUDE_DIR})
target_link_libraries(odpic INTERFACE ${ODPIC_LIBRARY})
