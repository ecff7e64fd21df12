# One test program for each layer that has a folder here. pytest runs them.
add_custom_target(unit_tests)

foreach(layer base storage column cxl format plan exec cluster dialect api)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    group_by_folder(${layer}_tests)
    target_link_libraries(${layer}_tests PRIVATE headrace_${layer} GTest::gtest_main)
    target_compile_definitions(${layer}_tests PRIVATE HEADRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    # Optimising tests costs more time than it saves.
    target_compile_options(${layer}_tests PRIVATE -O0)
    add_dependencies(unit_tests ${layer}_tests)
  endif()
endforeach()

# It uses the published names, which the engine's own headers would hide.
set_source_files_properties(api/frame_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
