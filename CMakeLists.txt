cmake_minimum_required(VERSION 4.4)
project(weldloop VERSION 0.1.0 LANGUAGES C)

# Clang serves for the sanitizers, the fuzzer and cross builds.
set(least_GNU 16)
set(least_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${least_${CMAKE_C_COMPILER_ID}}")
    message(FATAL_ERROR "weldloop needs GCC ${least_GNU} or Clang ${least_Clang}, and ${CMAKE_C_COMPILER} is "
                        "${CMAKE_C_COMPILER_VERSION}. Name another in CC and CXX, and remove ${PROJECT_BINARY_DIR}.")
endif()

option(WELDLOOP_CLOUD "Build the server, the trainer, the command line and the tests" ON)
set(WELDLOOP_SANITIZE "" CACHE STRING "What to give to Clang's -fsanitize=, for the tests and the fuzzer")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O3 -g")
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror -fstack-protector-strong
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)
add_compile_definitions(_GNU_SOURCE WELDLOOP_VERSION="${PROJECT_VERSION}")
add_link_options(-Wl,--as-needed)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

if(WELDLOOP_SANITIZE)
    include(tests/sanitizers/sanitize.cmake)
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)

# Sets `variable` to the C files of the given folders.
function(folder_sources variable)
    list(TRANSFORM ARGN APPEND /*.c)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

add_custom_target(generated) # what other files include
add_custom_target(programs)

block() # these also go into libweldloop
    set(CMAKE_POSITION_INDEPENDENT_CODE ON)
    string(APPEND CMAKE_C_FLAGS " -fno-semantic-interposition")
    add_subdirectory(proto)
    add_subdirectory(common)
    add_subdirectory(edge)
endblock()
if(WELDLOOP_CLOUD)
    add_subdirectory(cloud)
    enable_testing()
    add_subdirectory(tests)
endif()
add_subdirectory(deploy)
