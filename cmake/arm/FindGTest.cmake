# Built from source, as Debian's library needs a newer glibc than the compiler has.
set(folder ${arm_debian}/usr/src/googletest/googletest)
add_library(gtest STATIC EXCLUDE_FROM_ALL ${folder}/src/gtest-all.cc ${folder}/src/gtest_main.cc)
target_include_directories(gtest SYSTEM PUBLIC ${folder}/include PRIVATE ${folder})
target_compile_options(gtest PRIVATE -O0)
target_link_libraries(gtest PUBLIC Threads::Threads)
add_library(GTest::gtest_main ALIAS gtest)
set(GTest_FOUND TRUE)
