// Finding the build row that is closest in time, among those of one key.
#pragma once

#include <vector>

#include "exec/join/corner_search.h"
#include "plan/steps/join.h"

namespace headrace {

class Run;

class AsOfIndex {
 public:
  /// `times` is by build row, and none that counts is null or NaN. Key k has the rows of `slots`
  /// from `starts[k]` to `starts[k + 1]`, in sequence. `op` is as in `driver op build`.
  AsOfIndex(const AsOf& as_of, cxl::Op op, const Column& times, std::vector<Row> slots,
            std::vector<Row> starts, Run* run);

  /// Turns each driver row's key, or `kNoRow`, into its match, or `kNoRow`.
  void find(const Column& times, std::span<Row> keys) const;

 private:
  template <class T>
  void find_among(std::span<const T> times, std::span<Row> keys) const;

  const AsOf& as_of_;
  bool allows_equal_;
  /// Each key's rows by their time, with one row for each time.
  std::vector<Row> slots_;
  std::vector<Row> starts_;
  Column times_;
};

}  // namespace headrace
