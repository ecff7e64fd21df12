# The Python package, as the target `python_package`. It is left out if Python or nanobind is missing.
find_package(Python 3.11 QUIET
  COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
if(Python_FOUND)
  find_package(nanobind CONFIG QUIET HINTS ${Python_SITELIB}/nanobind/cmake)
endif()
if(NOT nanobind_FOUND)
  return()
endif()

# This folder of the build can be put on PYTHONPATH. Its Python files are links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/headrace)

file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.cpp)
nanobind_add_module(_engine STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP
  ${extension_sources})
target_link_libraries(_engine PRIVATE headrace_api headrace_cli)
target_link_options(_engine PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} EXCLUDE_FROM_ALL ON)

file(GLOB_RECURSE links ${package}/*.py ${package}/*.pyi)
foreach(link ${links})
  if(NOT EXISTS ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/headrace
  headrace/*.py headrace/*.pyi headrace/py.typed)
foreach(file ${python_files})
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/headrace/${file} ${package}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_BINARY_DIR}/libheadrace_arrow.so ${package}/libheadrace_arrow.so SYMBOLIC)

add_custom_target(python_package DEPENDS _engine headrace_arrow)
