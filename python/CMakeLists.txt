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
group_by_folder(_engine)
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
foreach(module arrow stores database regex)
  set(file libheadrace_${module}.so)
  file(CREATE_LINK ${CMAKE_BINARY_DIR}/${file} ${package}/${file} SYMBOLIC)
endforeach()

add_custom_target(python_package DEPENDS _engine ${modules})

install(TARGETS _engine headrace_regex DESTINATION headrace COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY headrace DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE)

if(SKBUILD)
  # What pip builds from source stays in its environment, so it need not be kept small.
  install(TARGETS ${modules} DESTINATION headrace COMPONENT python EXCLUDE_FROM_ALL)
endif()

# nanobind has the stable ABI only from 3.12, so the wheel holds a second extension.
set(HEADRACE_PYTHON311_HEADERS "" CACHE PATH "The folder of Python 3.11's Python.h")
if(HEADRACE_PYTHON311_HEADERS)
  add_library(engine311 MODULE EXCLUDE_FROM_ALL ${extension_sources})
  group_by_folder(engine311)
  target_sources(engine311 PRIVATE ${NB_DIR}/src/nb_combined.cpp)
  target_include_directories(engine311 SYSTEM PRIVATE
    ${HEADRACE_PYTHON311_HEADERS} ${NB_DIR}/include ${NB_DIR}/ext/robin_map/include)
  target_compile_definitions(engine311 PRIVATE NB_COMPACT_ASSERTIONS)
  target_compile_options(engine311 PRIVATE -fno-strict-aliasing)
  get_target_property(layers _engine LINK_LIBRARIES)
  list(FILTER layers EXCLUDE REGEX "^nanobind")
  target_link_libraries(engine311 PRIVATE ${layers})
  target_link_options(engine311 PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(engine311 PROPERTIES
    PREFIX "" OUTPUT_NAME _engine SUFFIX .cpython-311-${CMAKE_SYSTEM_PROCESSOR}-linux-gnu.so)
  install(TARGETS engine311 DESTINATION headrace COMPONENT python311 EXCLUDE_FROM_ALL)
endif()
