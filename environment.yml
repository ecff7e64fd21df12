# What the binary needs to build and run. `./dev` creates this environment.
name: headrace
channels:
  - conda-forge
dependencies:
  - gxx >=15,<16
  # Older ones give wrong offsets for some past years of some time zones.
  - libstdcxx >=16.2
  - sysroot_linux-64 =2.28
  - cmake >=3.28,<5
  - ninja >=1.11
  - ccache >=4.12
  - cli11 >=2.4,<3
  - cpp-httplib >=0.26
  - fast_float >=8,<9
  - fmt >=11,<13
  - libboost-headers >=1.85,<2
  - libhwy >=1.2,<2
  - lz4-c >=1.9,<2
  - nlohmann_json >=3.11,<4
  - re2 >=2024
  - simdjson >=3.10,<5
  - simdutf >=6
  - libutf8proc >=2.9,<3
  - libiconv >=1.17,<2
  - uchardet >=0.0.8,<0.1
  - xxhash >=0.8,<0.9
  - openssl >=3,<4
  - yaml-cpp >=0.8,<0.10
  - zstd >=1.5,<2
  - snappy >=1.1.10,<2
  - brotli >=1.1,<2
  - flatbuffers >=24
  - isa-l >=2.30,<3
  - zlib >=1.3,<2
  - bzip2 >=1.0.8,<2
  - liblzma-devel >=5.6,<6
  - libzip >=1.10,<2
  # 2.9 deprecates calls that the XML reader makes.
  - expat >=2.7,<2.9
  - libarrow >=23,<26
  - libcurl >=8,<9
  - libadbc-driver-manager >=1,<2
  - libadbc-driver-postgresql >=0.11
  - libadbc-driver-sqlite >=0.11
  - tzdata
