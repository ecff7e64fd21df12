// What the steps after a Sort ask of it, which decides how its rows may be shared among tasks.
#pragma once

#include <optional>
#include <vector>

#include "plan/schedule.h"

namespace headrace::cluster {

class GroupSorts {
 public:
  explicit GroupSorts(const Plan& plan)
      : plan_(plan), readers_(step_readers(plan, plan.schedule)) {}

  /// How many of the Sort's keys make the widest groups that a later step must see whole.
  std::optional<std::size_t> grouping_keys(StepId sort) const;
  /// Whether the Sort only brings groups together, and a later one undoes their sequence.
  bool only_groups(StepId sort) const;

 private:
  const Plan& plan_;
  std::vector<std::vector<Reading>> readers_;
};

}  // namespace headrace::cluster
