// A few thousand rows of a Source, from several places in its files.
#pragma once

#include <optional>
#include <span>

#include "column/batch.h"
#include "cxl/expr.h"

namespace headrace {

struct Plan;
struct Read;

struct SampleRequest {
  /// Some of the Read's fields.
  ColumnSet columns = {};
  /// Parts of a file whose statistics rule these out are not sampled.
  std::span<const cxl::ExprPtr> conditions = {};
  /// Otherwise only their statistics are wanted.
  bool takes_rows = true;
};

struct ReadSample {
  /// Unchecked: a cell that is not of its type holds any value.
  Batch rows;
  /// In all the Read's files.
  double total_rows = 0;
  /// The share of those that lie in the parts which were not ruled out.
  double wanted_share = 1;
  /// For each of the Read's fields: how many ints or dates its statistics leave room for, or 0.
  std::vector<double> ranges = {};
};

/// Nothing if the rows can be read only once, or not at all: that is for the run to report. The
/// same files always give the same sample.
std::optional<ReadSample> draw_sample(const Plan& plan, const Read& read,
                                      const SampleRequest& request);

}  // namespace headrace
