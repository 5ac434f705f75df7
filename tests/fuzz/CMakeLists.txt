folder_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/(main|test_.*)\\.c$")
add_library(fuzz_targets STATIC ${sources})
target_link_libraries(fuzz_targets PUBLIC support)
target_link_libraries(test_parsers fuzz_targets)

# It links only in the build that ./run fuzz makes. The others list it for the linters.
add_executable(fuzz EXCLUDE_FROM_ALL main.c)
target_link_libraries(fuzz fuzz_targets)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
