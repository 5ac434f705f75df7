pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# It links a test in a tenth of the usual time.
find_program(LLD ld.lld)
if(LLD AND NOT CMAKE_CROSSCOMPILING)
    add_link_options(-fuse-ld=lld)
endif()

find_library(FAKETIME_LIBRARY libfaketimeMT.so.1 PATH_SUFFIXES faketime)

folder_sources(sources support)
add_library(support STATIC ${sources})
target_compile_definitions(support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" BIN_DIR="${PROJECT_BINARY_DIR}/bin"
                           PRIVATE FAKETIME_LIBRARY="${FAKETIME_LIBRARY}")
target_link_libraries(support PUBLIC api demo edge learn report PkgConfig::CMOCKA)

# Each test_*.c is one test program, and each bench_*.c one benchmark.
file(GLOB programs CONFIGURE_DEPENDS */test_*.c bench/bench_*.c)
add_custom_target(test_programs)
foreach(source ${programs})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} support)
    if(name MATCHES "^test_(.*)")
        add_dependencies(test_programs ${name})
        add_test(NAME ${CMAKE_MATCH_1} COMMAND ${name})
        set_tests_properties(${CMAKE_MATCH_1} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
    endif()
endforeach()

target_link_libraries(test_library libweldloop)
target_link_libraries(bench_latency libweldloop)

# The real server and trainer, with a table of tasks that only the tests know.
add_executable(toy-server $<TARGET_OBJECTS:weldloop-server> toy/task.c)
add_executable(toy-trainer $<TARGET_OBJECTS:weldloop-trainer> toy/task.c toy/learner.c)
target_link_libraries(toy-server api)
target_link_libraries(toy-trainer learn)
target_sources(test_toy_task PRIVATE toy/task.c)
add_dependencies(test_toy_task toy-server toy-trainer)

add_executable(make_fixtures EXCLUDE_FROM_ALL formats/make_fixtures.c)
target_link_libraries(make_fixtures support)

add_subdirectory(fuzz)
add_subdirectory(sanitizers)
