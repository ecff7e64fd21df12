// The hash Aggregate, for the operator that falls back on it.
#pragma once

#include "exec/aggregate/grouping.h"

namespace headrace {

class HashAggregateOperator : public Operator {
 public:
  virtual Grouping& grouping() = 0;
  /// Adds partial totals that were made with that Grouping. Thread-safe.
  virtual void add_states(std::span<const Batch> states) = 0;
};

std::unique_ptr<HashAggregateOperator> make_hash_aggregate(Run& run, const Step& step);

}  // namespace headrace
