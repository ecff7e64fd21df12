// Keeps the paths that a fuzzer makes up away from the machine's files.
#pragma once

#include <string_view>

namespace headrace::fuzz {

/// While it lives, nothing seems to exist but `DATA_DIR` and `one_more`, and nothing can be opened
/// for writing. The linker routes the calls here: see CMakeLists.txt.
class Confinement {
 public:
  explicit Confinement(std::string_view one_more = {});
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();
};

}  // namespace headrace::fuzz
