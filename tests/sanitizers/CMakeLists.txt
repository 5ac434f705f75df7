# Only sanitized builds make these two. The others list them for the linters.
add_library(glib_order OBJECT EXCLUDE_FROM_ALL glib_order.c)
target_include_directories(glib_order SYSTEM PRIVATE ${COMMON_INCLUDE_DIRS})
if(WELDLOOP_SANITIZE STREQUAL thread)
    target_sources(common PRIVATE $<TARGET_OBJECTS:glib_order>)
endif()

add_executable(planted EXCLUDE_FROM_ALL planted.c)
target_link_libraries(planted common)

if(WELDLOOP_SANITIZE) # nearly all of its code is libtorch's headers
    target_compile_options(torch_shim PRIVATE -fno-sanitize=all)
endif()
