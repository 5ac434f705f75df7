enable_language(CXX)

# Debian's libtorch, or any 2.x named by CMAKE_PREFIX_PATH.
find_path(TORCH_INCLUDE_DIR ATen/ATen.h REQUIRED)
find_library(TORCH_LIBRARY torch REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
find_library(C10_LIBRARY c10 REQUIRED)

add_library(torch_shim STATIC torch/session.cpp)
set_target_properties(torch_shim PROPERTIES CXX_STANDARD 20)
target_compile_options(torch_shim PRIVATE -O1 -g0) # it only dispatches, and this halves its build
target_include_directories(torch_shim SYSTEM PRIVATE ${TORCH_INCLUDE_DIR})
# Nothing calls into libtorch.so by name, but loading it is what registers a build's GPU back end.
target_link_libraries(torch_shim PUBLIC common
                      PRIVATE -Wl,--no-as-needed ${TORCH_LIBRARY} -Wl,--as-needed ${TORCH_CPU_LIBRARY} ${C10_LIBRARY} stdc++)

folder_sources(sources learn study)
add_library(learn STATIC ${sources})
target_link_libraries(learn PUBLIC torch_shim)

folder_sources(sources trainer)
add_executable(weldloop-trainer ${sources})
target_link_libraries(weldloop-trainer learn)

folder_sources(sources report)
add_library(report STATIC ${sources})
target_link_libraries(report PUBLIC common)

folder_sources(sources cli)
add_executable(weldloop ${sources})
target_link_libraries(weldloop report)

add_dependencies(programs weldloop weldloop-trainer)
