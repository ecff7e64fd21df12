#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "column/batch.h"
#include "plan/steps/write.h"

namespace headrace {

class SourceFindings;
struct Plan;

/// Makes the columns that a Sink writes from those that reach it. Thread-safe.
class OutputColumns {
 public:
  explicit OutputColumns(const Write& write);

  /// They point into the batch, whose values stay the same.
  OutputRows of(Batch& batch) const;

  /// Looks in written rows for the undeclared columns that `mapping` needs or displaces.
  void note_written(const OutputRows& rows);
  /// W365 and W366, once all rows are written.
  std::vector<Diagnostic> warnings(std::string_view sink) const;

 private:
  const Write& write_;
  std::vector<const Name*> sought_;  // Those that are needed, then the displaced ones.
  std::size_t needed_ = 0;
  std::vector<std::atomic<bool>> seen_;
  std::atomic<bool> has_rows_ = false;
};

/// Gives the writer of a destination that got no row the undeclared columns that rows would have
/// brought.
void widen_as_rows_would(Writer& writer, const Plan& plan, const Write& write,
                         std::size_t destination, SourceFindings* findings);

}  // namespace headrace
