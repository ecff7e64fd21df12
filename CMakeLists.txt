cmake_minimum_required(VERSION 3.28)
project(headrace VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
if(SKBUILD)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
  # pip builds in a new folder each time.
  list(APPEND CMAKE_CXX_COMPILER_LAUNCHER base_dir=${CMAKE_SOURCE_DIR})
endif()

# Fused multiply-add would make float results differ from one CPU to another.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers)
# `char` has a sign on x86, but by default none on Arm.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-fsigned-char)
endif()
# Each shared library adds to every start.
add_link_options(-Wl,--as-needed)

include(cmake/Dependencies.cmake)
include(cmake/Unity.cmake)

# A layer is a folder of src/, and may use only the layers before it.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(headrace_${name} STATIC ${sources})
  target_include_directories(headrace_${name} PUBLIC src)
  target_link_libraries(headrace_${name} ${ARGN})
  group_by_folder(headrace_${name})
endfunction()

add_layer(base PUBLIC fmt::fmt Threads::Threads PRIVATE simdutf::simdutf utf8proc::utf8proc)
# fmt/format.h must come before any use of fmt/base.h, which is all that the other files include.
set_source_files_properties(src/base/strings.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_layer(storage PUBLIC headrace_base PRIVATE zip::headers ${CMAKE_DL_LIBS})
add_layer(column PUBLIC headrace_base Boost::headers PRIVATE FastFloat::fast_float)
add_layer(cxl PUBLIC headrace_column
  PRIVATE headrace_storage openssl::headers simdutf::simdutf utf8proc::utf8proc xxhash::xxhash)
add_layer(config PUBLIC headrace_column)
add_layer(format PUBLIC headrace_config headrace_storage
  PRIVATE FastFloat::fast_float hwy::hwy
  iconv::iconv uchardet::uchardet expat::expat bz2::bz2 lzma::lzma
  simdjson::simdjson simdutf::simdutf utf8proc::utf8proc isal::isal z::z zstd::zstd
  brotlidec::brotlidec flatbuffers::headers lz4::lz4 snappy::snappy xxhash::xxhash)
add_layer(database PUBLIC headrace_format PRIVATE adbc::headers)
add_layer(delta PUBLIC headrace_format PRIVATE headrace_cxl xxhash::xxhash)
target_compile_definitions(headrace_delta PRIVATE HEADRACE_VERSION="${PROJECT_VERSION}")
add_layer(sql PUBLIC headrace_column)
add_layer(plan PUBLIC headrace_sql headrace_cxl headrace_database headrace_delta
  PRIVATE nlohmann_json::nlohmann_json)
add_layer(exec PUBLIC headrace_plan PRIVATE lz4::lz4 xxhash::xxhash)
# GCC would keep the two halves of a float sum in one vector, and each term would wait for both.
set_source_files_properties(src/exec/aggregate/sum_functions.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
add_layer(cluster PUBLIC headrace_exec PRIVATE xxhash::xxhash)
target_compile_definitions(headrace_cluster PRIVATE HEADRACE_VERSION="${PROJECT_VERSION}")
add_layer(dialect PUBLIC headrace_plan PRIVATE simdutf::simdutf yaml-cpp::yaml-cpp)
add_layer(inspect PUBLIC headrace_dialect headrace_exec
  PRIVATE nlohmann_json::nlohmann_json utf8proc::utf8proc)
target_compile_definitions(headrace_inspect PRIVATE HEADRACE_VERSION="${PROJECT_VERSION}")
add_layer(api PUBLIC headrace_inspect headrace_cluster)
target_include_directories(headrace_api PUBLIC include)
add_layer(explore PUBLIC headrace_inspect PRIVATE nlohmann_json::nlohmann_json)
include(cmake/Page.cmake)
add_layer(cli PUBLIC headrace_explore headrace_cluster PRIVATE CLI11::CLI11 simdjson::simdjson)
target_compile_definitions(headrace_cli PUBLIC HEADRACE_VERSION="${PROJECT_VERSION}")

# These layers have no inner loops, and compile much faster with fewer optimisations.
foreach(layer config sql plan dialect explore cli)
  target_compile_options(headrace_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

add_executable(headrace src/cli/main.cpp)
target_link_libraries(headrace PRIVATE headrace_cli)

# The C++ interface. It exports what include/headrace declares, and nothing else.
add_library(headrace_library SHARED $<TARGET_OBJECTS:headrace_api>)
target_include_directories(headrace_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(headrace_library INTERFACE cxx_std_23)
target_link_libraries(headrace_library PRIVATE headrace_api)
target_link_options(headrace_library PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map)
set_target_properties(headrace_library PROPERTIES
  OUTPUT_NAME headrace EXPORT_NAME headrace LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
add_library(headrace::headrace ALIAS headrace_library)

# Only this module links Arrow. The program loads it when a job needs it.
file(GLOB module_sources CONFIGURE_DEPENDS src/arrow_module/*.cpp)
add_library(headrace_arrow MODULE ${module_sources})
group_by_folder(headrace_arrow)
target_include_directories(headrace_arrow PRIVATE src)
target_link_libraries(headrace_arrow PRIVATE Arrow::arrow_shared)
set_target_properties(headrace_arrow PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

# The same for object stores. Its files are compiled apart, as each has a large SDK to itself.
file(GLOB module_sources CONFIGURE_DEPENDS src/store_module/*.cpp)
add_library(headrace_stores MODULE ${module_sources})
target_include_directories(headrace_stores PRIVATE src)
target_compile_options(headrace_stores PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(headrace_stores PRIVATE Arrow::arrow_shared ${store_clients})
set_target_properties(headrace_stores PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR} UNITY_BUILD OFF)

# The same for the ADBC driver manager, which in turn loads a database's driver.
set(modules headrace_arrow headrace_stores)
if(HEADRACE_DATABASES)
  add_library(headrace_database_module MODULE src/database_module/module.cpp)
  target_include_directories(headrace_database_module PRIVATE src)
  target_link_libraries(headrace_database_module PRIVATE
    adbc_driver_manager::adbc_driver_manager ${CMAKE_DL_LIBS})
  set_target_properties(headrace_database_module PROPERTIES
    OUTPUT_NAME headrace_database LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
  list(APPEND modules headrace_database_module)
endif()

# The same for RE2. This one is in the main package.
add_library(headrace_regex MODULE src/regex_module/module.cpp)
target_include_directories(headrace_regex PRIVATE src)
target_link_libraries(headrace_regex PRIVATE re2::re2)
set_target_properties(headrace_regex PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
add_dependencies(headrace_storage headrace_regex)

add_dependencies(headrace ${modules})

include(cmake/Install.cmake)

if(HEADRACE_SANITIZED)
  include(cmake/Sanitizers.cmake)
else()
  add_subdirectory(python)
endif()

add_subdirectory(tests/faults EXCLUDE_FROM_ALL)
if(HEADRACE_FUZZ)
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()
find_package(GTest QUIET)
if(GTest_FOUND)
  add_subdirectory(tests/unit EXCLUDE_FROM_ALL)
endif()
