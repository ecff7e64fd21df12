# What the `explore` layer needs: cpp-httplib's header, and the page.

# Not its CMake package, which may link OpenSSL and others that a server on loopback has no use for.
find_path(httplib_INCLUDE_DIR httplib.h REQUIRED)
target_include_directories(headrace_explore SYSTEM PRIVATE ${httplib_INCLUDE_DIR})

# The layer embeds whatever page.inc holds. `./dev` makes it before it builds, and pip builds make
# it here. If neither did, it is empty, and `explore` says how to add it.
set(page ${CMAKE_BINARY_DIR}/page/page.inc)
target_include_directories(headrace_explore PRIVATE ${CMAKE_BINARY_DIR}/page)

find_program(NODE node)
set(page_by_default OFF)
if(SKBUILD AND NODE)
  set(page_by_default ON)
endif()
option(HEADRACE_BUILD_PAGE "Make the page of `explore` with Node.js and npm" ${page_by_default})

if(HEADRACE_BUILD_PAGE)
  find_program(NODE node REQUIRED)
  file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS web/src/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${page_sources} web/build.js web/package.json)
  execute_process(COMMAND ${NODE} ${PROJECT_SOURCE_DIR}/web/build.js ${page}
    COMMAND_ERROR_IS_FATAL ANY)
elseif(NOT EXISTS ${page})
  file(WRITE ${page} "\"\"\n")
endif()
