# Cross-compiles for 64-bit Arm with the side environments that `./dev arm` installs.
if(NOT DEFINED ENV{HEADRACE_ARM})
  message(FATAL_ERROR "Build this preset with `./dev arm`, which installs its compiler and libraries.")
endif()

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

set(arm_tools $ENV{HEADRACE_ARM}-tools)
set(arm_libraries $ENV{HEADRACE_ARM}-libraries)
set(arm_debian $ENV{HEADRACE_ARM}-debian)
set(arm_headers $ENV{HEADRACE_ARM}-headers)

set(CMAKE_CXX_COMPILER ${arm_tools}/bin/aarch64-conda-linux-gnu-g++)

# Nothing may come from the x86 environment, whose headers can be of other versions.
set(CMAKE_FIND_ROOT_PATH ${arm_libraries} ${arm_debian} ${arm_headers})
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
set(CMAKE_DISABLE_FIND_PACKAGE_Python ON)
# Debian's libraries need Debian's glibc, on which the programs run. They find what else they need
# by the program's RPATH, as they would not by a RUNPATH.
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,--allow-shlib-undefined,--disable-new-dtags)
