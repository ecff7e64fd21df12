// An input that must stay as it was when it was selected.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/file.h"
#include "format/file_selection.h"

namespace headrace {

/// Thread-safe.
class SteadyFile {
 public:
  /// `file` is `input`, opened, and is a regular file.
  SteadyFile(File file, InputFile input);

  int descriptor() const { return file_.descriptor(); }
  std::uint64_t size() const { return input_.size; }

  /// Raises if the file has changed. Otherwise all that was read before the call is of one version.
  void check() const;
  /// Reads all of `bytes`, and checks.
  void read(std::uint64_t offset, char* into, std::size_t bytes) const;

 private:
  [[noreturn]] void raise_changed() const;

  File file_;
  InputFile input_;
};

}  // namespace headrace
