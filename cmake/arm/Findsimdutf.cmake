# Only simdutf's headers are installed for Arm.
add_library(simdutf STATIC ${PROJECT_SOURCE_DIR}/tests/arm/scalar_simdutf.cpp)
target_include_directories(simdutf SYSTEM PUBLIC ${arm_headers}/include)
add_library(simdutf::simdutf ALIAS simdutf)
set(simdutf_FOUND TRUE)
