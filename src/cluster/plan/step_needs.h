// What the steps of a whole plan ask of the way in which their rows are shared among tasks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "plan/schedule.h"

namespace headrace::cluster {

class StepNeeds {
 public:
  explicit StepNeeds(const Plan& plan);

  /// Whether each row of its output comes from one row alone.
  bool is_rowwise(StepId id) const;
  /// The keys of the groups, all neighbours, of which the step must see each whole.
  std::optional<std::vector<ColumnId>> groups(StepId id) const;
  /// Why one task must write all of a Sink's rows, if one must.
  std::string why_one_writer(StepId write) const;

  /// For a Sort: how many of its keys make the widest groups that a later step must see whole.
  std::optional<std::size_t> grouping_keys(StepId sort) const;
  /// Whether a Sort only brings groups together, and a later one undoes their sequence.
  bool only_groups(StepId sort) const;
  /// Whether no output depends on the sequence of the step's rows.
  bool any_order_will_do(StepId id) const;

  /// Of the step's output, as far as the sizes of the files tell.
  std::uint64_t estimated_bytes(StepId id) const { return estimates_[id]; }

 private:
  std::uint64_t estimate(const Step& step) const;

  const Plan& plan_;
  std::vector<std::vector<Reading>> readers_;
  std::vector<std::uint64_t> estimates_;
};

}  // namespace headrace::cluster
