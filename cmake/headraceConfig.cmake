# For find_package(headrace). Link the target headrace::headrace.
if(TARGET headrace::headrace)
  return()
endif()

get_filename_component(_headrace_lib "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
get_filename_component(_headrace_include "${_headrace_lib}/../include" ABSOLUTE)

add_library(headrace::headrace SHARED IMPORTED)
set_target_properties(headrace::headrace PROPERTIES
  IMPORTED_LOCATION "${_headrace_lib}/libheadrace.so"
  INTERFACE_INCLUDE_DIRECTORIES "${_headrace_include}"
  INTERFACE_COMPILE_FEATURES cxx_std_23)

# A process has one copy of the C++ runtime, and the system's may be too old for the engine.
foreach(_headrace_runtime libstdc++.so.6 libgcc_s.so.1)
  if(EXISTS "${_headrace_lib}/${_headrace_runtime}")
    set_property(TARGET headrace::headrace APPEND PROPERTY
      INTERFACE_LINK_LIBRARIES "${_headrace_lib}/${_headrace_runtime}")
  endif()
endforeach()

unset(_headrace_lib)
unset(_headrace_include)
