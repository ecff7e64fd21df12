# The components `program` and `arrow`; python/ adds its own. What is installed still loads the
# build environment's libraries, which `./dev package` then bundles.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(headraceConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS headrace DESTINATION bin COMPONENT program)
install(TARGETS headrace_library headrace_regex DESTINATION lib COMPONENT program)
install(DIRECTORY include/headrace DESTINATION include COMPONENT program)
install(FILES cmake/headraceConfig.cmake ${CMAKE_BINARY_DIR}/headraceConfigVersion.cmake
  DESTINATION lib/cmake/headrace COMPONENT program)
install(TARGETS ${modules} DESTINATION lib COMPONENT arrow)
