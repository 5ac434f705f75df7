pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

set(output ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${output})
foreach(name bundle wire)
    add_custom_command(OUTPUT ${output}/${name}.pb-c.c ${output}/${name}.pb-c.h
                       COMMAND ${PROTOC_C} --c_out=${output} -I${CMAKE_CURRENT_SOURCE_DIR} ${name}.proto
                       DEPENDS ${name}.proto)
    list(APPEND sources ${output}/${name}.pb-c.c)
endforeach()

add_library(proto STATIC ${sources})
target_link_libraries(proto PUBLIC PkgConfig::PROTOBUF_C)
add_dependencies(generated proto)
