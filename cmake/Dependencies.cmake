set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(Arrow REQUIRED)
find_package(CLI11 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(re2 REQUIRED)
find_package(simdjson REQUIRED)
find_package(simdutf REQUIRED)
find_package(utf8proc REQUIRED)
find_package(yaml-cpp REQUIRED)

# Boost's CMake package comes only with its compiled libraries, and PFR needs none of them.
find_path(Boost_INCLUDE_DIR boost/pfr.hpp REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE ${Boost_INCLUDE_DIR})

# Only its headers are used, for the Arrow schema in a Parquet footer.
find_path(FlatBuffers_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
add_library(flatbuffers::headers INTERFACE IMPORTED)
target_include_directories(flatbuffers::headers INTERFACE ${FlatBuffers_INCLUDE_DIR})

# libcrypto is loaded by the first hash that needs it, so it is not linked.
find_path(OpenSSL_INCLUDE_DIR openssl/evp.h REQUIRED)
add_library(openssl::headers INTERFACE IMPORTED)
target_include_directories(openssl::headers INTERFACE ${OpenSSL_INCLUDE_DIR})

# The same for libzip, which would load libcrypto.
find_path(Zip_INCLUDE_DIR zip.h REQUIRED)
add_library(zip::headers INTERFACE IMPORTED)
target_include_directories(zip::headers INTERFACE ${Zip_INCLUDE_DIR})

# For a library that ships no CMake package.
function(import_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(${name}::${name} UNKNOWN IMPORTED)
  set_target_properties(${name}::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

import_library(isal isa-l/igzip_lib.h)
import_library(iconv iconv.h)
import_library(uchardet uchardet/uchardet.h)
import_library(z zlib.h)
import_library(bz2 bzlib.h)
import_library(lzma lzma.h)
import_library(expat expat.h)
import_library(zstd zstd.h)
import_library(lz4 lz4.h)
import_library(snappy snappy.h)
import_library(brotlidec brotli/decode.h)
import_library(xxhash xxhash.h)

# The clients that Arrow's file systems are built on, and libcurl.
find_package(AWSSDK REQUIRED COMPONENTS s3)
find_package(azure-storage-blobs-cpp REQUIRED)
import_library(curl curl/curl.h)
set(store_clients aws-cpp-sdk-s3 Azure::azure-storage-blobs curl::curl)

# Only the database module links the driver manager. The engine needs just its types.
option(HEADRACE_DATABASES "Build the module that reaches databases" ON)
if(HEADRACE_DATABASES)
  import_library(adbc_driver_manager arrow-adbc/adbc.h)
else()
  find_path(adbc_driver_manager_INCLUDE_DIR arrow-adbc/adbc.h REQUIRED)
endif()
add_library(adbc::headers INTERFACE IMPORTED)
target_include_directories(adbc::headers INTERFACE ${adbc_driver_manager_INCLUDE_DIR})
