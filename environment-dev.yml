# Added to environment.yml for Python, the page, packages, tests, linters and benchmarks.
name: headrace
channels:
  - conda-forge
dependencies:
  - gtest >=1.15,<2
  - clangxx >=22,<23
  - compiler-rt >=22,<23
  - clang-tools >=22,<23
  - lld >=22,<23
  - python >=3.12,<3.14
  - pytest >=8
  - pytest-xdist >=3
  - pyyaml >=6
  - types-pyyaml
  - mypy >=1.10
  - ruff >=0.8
  - numpy >=2
  - pyarrow >=23,<26
  - jsonschema >=4
  - polars >=1.30
  - duckdb-cli >=1.2
  - python-duckdb >=1.2
  - pandas >=2.2
  - openpyxl >=3.1
  - lxml >=5
  - nanobind >=2.4,<3
  - scikit-build-core >=0.10
  - pip
  - patchelf >=0.18
  - cloudpickle >=3
  - distributed >=2025.1
  - minio-server
  - postgresql >=16
  - nodejs >=22
  - selenium >=4.33
  - firefox
  - geckodriver
  # Firefox needs these, but its package does not say so.
  - alsa-lib
  - dbus
  - gtk3
