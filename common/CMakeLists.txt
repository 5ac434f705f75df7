pkg_check_modules(COMMON REQUIRED IMPORTED_TARGET glib-2.0>=2.74 jansson libcrypto libssl libcurl
                  libpng libjpeg libtiff-4>=4.5)
find_library(CSV_LIBRARY csv REQUIRED)

folder_sources(sources base bundle client crypto formats graph models runtime sim tasks tasks/* wire)
add_library(common STATIC ${sources} kernels/dispatch.c kernels/packing.c)
target_link_libraries(common PUBLIC proto PkgConfig::COMMON ${CSV_LIBRARY} m)

# Only the conduction simulator uses OpenMP. Its inner loop is vectorised only if NaN and traps are ruled out.
if(CMAKE_C_COMPILER_ID STREQUAL GNU) # Clang's OpenMP cannot share a process with libtorch's, which is GCC's
    find_package(OpenMP REQUIRED COMPONENTS C)
    set_source_files_properties(sim/body.c PROPERTIES COMPILE_OPTIONS ${OpenMP_C_FLAGS})
    set_source_files_properties(sim/heat_sweep.c PROPERTIES COMPILE_OPTIONS
                                "-fopenmp-simd;-ffinite-math-only;-fno-signed-zeros;-fno-trapping-math")
    target_link_libraries(common PUBLIC ${OpenMP_C_LIBRARIES})
endif()

# The kernels are one source, compiled once for each instruction set.
function(add_kernel_set name)
    add_library(kernels_${name} OBJECT kernels/kernel_set.c)
    target_compile_definitions(kernels_${name} PRIVATE KERNEL_SET=${name})
    target_compile_options(kernels_${name} PRIVATE -O3 -ffp-contract=fast -fno-stack-protector ${ARGN})
    # The conformance tests run every set, so sanitizers watch the one that training does not wait for.
    # Unrolled and instrumented, it would take minutes to compile.
    if(WELDLOOP_SANITIZE)
        target_compile_options(kernels_${name} PRIVATE $<IF:$<STREQUAL:${name},baseline>,-O0,-fno-sanitize=all>)
    endif()
    target_sources(common PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    add_kernel_set(avx512 -mavx512f -mfma)
    add_kernel_set(avx2 -mavx2 -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
    add_kernel_set(neon -DKERNEL_NEON)
endif()
add_kernel_set(baseline)
