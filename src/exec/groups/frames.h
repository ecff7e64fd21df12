// A window's totals over frames: finds each row's frame, and slides the totals along.
#pragma once

#include <memory>
#include <vector>

#include "column/row_failures.h"
#include "exec/aggregate/sliding.h"
#include "exec/groups/group_cutter.h"
#include "plan/steps/aggregate.h"

namespace headrace {

/// Takes the rows that it was made for, in sequence and in any number of batches. A total may keep
/// `max_bytes` of a frame.
class FramedValues {
 public:
  FramedValues(const Window& window, const Groups& groups, std::size_t max_bytes);
  /// `store` and `group` must outlast it.
  FramedValues(const Window& window, const BatchStore& store, const StoredGroup& group,
               std::size_t max_bytes);
  ~FramedValues();

  /// Sets every result of `Window::framed`.
  void add_to(Batch& rows, RowFailures& failures);
  /// The results that grow with their frames.
  ColumnSet arrays() const;

 private:
  struct Call;
  class Peers;

  void start(std::size_t max_bytes);
  std::vector<PlaceRange> next_groups(std::size_t rows);

  const Window& window_;
  PlacedRows rows_;
  std::vector<Place> group_ends_;
  std::size_t group_ = 0;
  Place next_ = 0;
  std::vector<Call> calls_;
  std::unique_ptr<Peers> peers_;
};

}  // namespace headrace
