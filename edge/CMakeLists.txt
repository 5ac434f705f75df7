pkg_check_modules(EDGE REQUIRED IMPORTED_TARGET sqlite3 libmodbus libmosquitto)

folder_sources(sources . melt_pool thermal)
list(FILTER sources EXCLUDE REGEX "/main.c$")
add_library(edge STATIC ${sources})
target_link_libraries(edge PUBLIC common PkgConfig::EDGE)

add_executable(weldloop-edge main.c)
target_link_libraries(weldloop-edge edge)
add_dependencies(programs weldloop-edge)

add_subdirectory(library)
