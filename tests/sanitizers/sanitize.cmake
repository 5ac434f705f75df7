# What changes in a build under Clang's sanitizers. ./run sanitize and ./run fuzz make such builds.

set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O1 -gline-tables-only -fno-omit-frame-pointer")
# AddressSanitizer covers null and object-size. pointer-overflow would refuse the usual nullptr + 0 of an empty array,
# and function would refuse GLib's casts to GDestroyNotify.
add_compile_options(-fsanitize=${WELDLOOP_SANITIZE} -fno-sanitize-recover=all
                    -fno-sanitize=null,object-size,pointer-overflow,function)
add_link_options(-fsanitize=${WELDLOOP_SANITIZE})
set(CMAKE_LINKER_TYPE LLD)

if(WELDLOOP_SANITIZE STREQUAL thread)
    file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/glib_order.c wrapped REGEX "^WRAP")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/glib_order.c)
    list(TRANSFORM wrapped REPLACE "^WRAP[^,]*, ([a-z_]+).*" "-Wl,--wrap=\\1")
    add_link_options(${wrapped})
endif()
