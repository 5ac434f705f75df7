enable_language(CXX)
set(CMAKE_CXX_STANDARD 23)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang) # which reads the headers of Debian's libtorch only as C++17
    set(CMAKE_CXX_STANDARD 17)
endif()
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Debian's libtorch, or any 2.x named by CMAKE_PREFIX_PATH.
find_path(TORCH_INCLUDE_DIR ATen/ATen.h REQUIRED)
find_library(TORCH_LIBRARY torch REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
find_library(C10_LIBRARY c10 REQUIRED)

add_library(torch_shim STATIC torch/ops.cpp torch/optimiser.cpp torch/session.cpp)
target_compile_options(torch_shim PRIVATE -O1 -g0) # it only dispatches, and this halves its build
# This also keeps std::string in the program, which then runs on the libstdc++ of Debian 12.
target_compile_definitions(torch_shim PRIVATE _GLIBCXX_ASSERTIONS)
target_include_directories(torch_shim SYSTEM PRIVATE ${TORCH_INCLUDE_DIR})
target_link_libraries(torch_shim PUBLIC common PRIVATE ${TORCH_CPU_LIBRARY} ${C10_LIBRARY} stdc++)

pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
find_path(POSTGRES_BIN_DIR initdb HINTS /usr/lib/postgresql/15/bin REQUIRED)

# Writes the files as C initialisers of a name and a text, so that a server needs no files beside it.
function(embed_files output pattern)
    file(GLOB paths CONFIGURE_DEPENDS ${pattern})
    foreach(path ${paths})
        cmake_path(GET path FILENAME name)
        string(APPEND embedded "{\"${name}\", (const char[]){\n#embed \"${path}\" suffix(,)\n0}},\n")
    endforeach()
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "${embedded}")
endfunction()

embed_files(migrations.inc ${PROJECT_SOURCE_DIR}/migrations/*.sql)
embed_files(console.inc console/page/*)

folder_sources(sources store rollout keys)
add_library(store STATIC ${sources})
set_source_files_properties(store/cluster.c PROPERTIES COMPILE_DEFINITIONS POSTGRES_BIN_DIR="${POSTGRES_BIN_DIR}")
target_link_libraries(store PUBLIC common PkgConfig::LIBPQ)

folder_sources(sources api console)
add_library(api STATIC ${sources})
target_link_libraries(api PUBLIC store PkgConfig::MICROHTTPD)

folder_sources(sources server)
add_executable(weldloop-server ${sources})
target_link_libraries(weldloop-server api)

folder_sources(sources learn study)
add_library(learn STATIC ${sources})
target_link_libraries(learn PUBLIC torch_shim store)

folder_sources(sources trainer)
add_executable(weldloop-trainer ${sources})
# Nothing calls into libtorch.so by name, but loading it is what registers a build's GPU back end.
target_link_libraries(weldloop-trainer learn -Wl,--no-as-needed ${TORCH_LIBRARY} -Wl,--as-needed)

folder_sources(sources report)
add_library(report STATIC ${sources})
target_link_libraries(report PUBLIC common)

folder_sources(sources demo)
add_library(demo STATIC ${sources})
target_link_libraries(demo PUBLIC common)

folder_sources(sources cli)
add_executable(weldloop ${sources})
target_link_libraries(weldloop report demo)

add_dependencies(programs weldloop weldloop-server weldloop-trainer)
