# Only sanitized builds make these. The others list them for the linters.
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)

add_library(glib_order STATIC EXCLUDE_FROM_ALL glib_order.c)
set_target_properties(glib_order PROPERTIES LINK_LIBRARIES PkgConfig::GLIB INTERFACE_LINK_LIBRARIES PkgConfig::GLIB
                      POSITION_INDEPENDENT_CODE ON)

add_executable(planted EXCLUDE_FROM_ALL planted.c)
target_link_libraries(planted PkgConfig::GLIB)
