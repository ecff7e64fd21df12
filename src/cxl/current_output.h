// The output of the statements that this thread is running. An expression has no effects of its
// own, so the few parts of one that need an effect reach it here.
#pragma once

#include "cxl/evaluate.h"

namespace headrace::cxl {

/// Makes `output`, which may be null, the current one for as long as it lives.
class CurrentOutput {
 public:
  explicit CurrentOutput(const StatementOutput* output);
  ~CurrentOutput();
  CurrentOutput(const CurrentOutput&) = delete;
  CurrentOutput& operator=(const CurrentOutput&) = delete;

  /// Null outside `execute`.
  static const StatementOutput* get();

 private:
  const StatementOutput* outer_;
};

/// Lets the run be interrupted. One batch of rows may hold millions of elements.
void checkpoint();

}  // namespace headrace::cxl
