// How far a long run has come, on a terminal.
#pragma once

#include <memory>

#include "exec/run_options.h"

namespace headrace::cli {

/// Redraws one line of standard error while it lives, starting after a second.
class ProgressLine {
 public:
  explicit ProgressLine(const Progress& progress);
  ~ProgressLine();

 private:
  struct Painter;
  std::unique_ptr<Painter> painter_;
};

}  // namespace headrace::cli
