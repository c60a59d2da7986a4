# Writes the console's page as rows of a C table, {path, media type, text}, for src/console/server.c.
file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/src/console/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

set(page_type.html "text/html")
set(page_type.css "text/css")
set(page_type.js "text/javascript")
set(page_type.svg "image/svg+xml")

set(page_rows "")
foreach(file ${page_files})
    get_filename_component(name ${file} NAME)
    get_filename_component(extension ${file} LAST_EXT)
    if(page_type${extension})
        file(READ ${file} bytes HEX)
        string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
        string(APPEND page_rows
               "{\"/${name}\", \"${page_type${extension}}; charset=utf-8\", \"${bytes}\"},\n")
    endif()
endforeach()
file(CONFIGURE OUTPUT generated/page_files.inc CONTENT "${page_rows}" @ONLY)
