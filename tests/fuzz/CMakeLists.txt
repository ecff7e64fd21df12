# One libFuzzer program for each folder of seeds/. `./dev fuzz` runs them.
add_custom_target(fuzzers)

function(add_fuzzer name)
  add_executable(fuzz_${name} main.cpp ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE headrace_format)
  target_compile_definitions(fuzz_${name} PRIVATE DATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data")
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

add_fuzzer(csv csv.cpp reading.cpp)
add_fuzzer(json json.cpp reading.cpp)
add_fuzzer(xml xml.cpp reading.cpp)
add_fuzzer(fixed_width fixed_width.cpp reading.cpp)
add_fuzzer(parquet parquet.cpp)
add_fuzzer(cxl cxl.cpp confinement.cpp)
add_fuzzer(sql sql.cpp confinement.cpp)
add_fuzzer(pipeline pipeline.cpp confinement.cpp)

foreach(name cxl sql pipeline)
  target_link_libraries(fuzz_${name} PRIVATE headrace_dialect)
  target_link_options(fuzz_${name} PRIVATE LINKER:--wrap=open,--wrap=opendir,--wrap=statx,--wrap=access)
endforeach()
