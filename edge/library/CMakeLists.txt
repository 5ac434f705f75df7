include(CMakePackageConfigHelpers)

add_library(libweldloop SHARED weldloop.c)
set_target_properties(libweldloop PROPERTIES OUTPUT_NAME weldloop EXPORT_NAME weldloop VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} PUBLIC_HEADER weldloop.h
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(libweldloop INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(libweldloop PRIVATE edge)
target_link_options(libweldloop PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT WELDLOOP_SANITIZE) # whose runtime is in the program
    target_link_options(libweldloop PRIVATE -Wl,--no-undefined)
endif()
add_dependencies(programs libweldloop)

add_executable(weldloop-example EXCLUDE_FROM_ALL example.c) # for the linters
target_link_libraries(weldloop-example libweldloop)

set(include_from_lib ${CMAKE_INSTALL_FULL_INCLUDEDIR})
cmake_path(RELATIVE_PATH include_from_lib BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(weldloop.pc.in weldloop.pc @ONLY)
write_basic_package_version_file(weldloop-config-version.cmake COMPATIBILITY SameMajorVersion)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weldloop)
install(TARGETS libweldloop EXPORT weldloop LIBRARY COMPONENT library NAMELINK_COMPONENT development
        PUBLIC_HEADER COMPONENT development INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT weldloop NAMESPACE weldloop:: FILE weldloop-config.cmake DESTINATION ${cmake_folder}
        COMPONENT development)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weldloop-config-version.cmake DESTINATION ${cmake_folder}
        COMPONENT development)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weldloop.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)
install(FILES example.c DESTINATION ${CMAKE_INSTALL_DATADIR}/weldloop COMPONENT development)
