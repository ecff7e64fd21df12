// Whether a condition on a step's output may be tested on its input instead.
// The condition cannot fail: one that can is never moved.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cxl/expr.h"
#include "plan/plan.h"

namespace headrace {

struct FilterMove {
  /// For each input that takes it, the condition in that input's columns. None if it is declined.
  std::vector<std::pair<std::size_t, cxl::ExprPtr>> to;
  /// Empty for a move too plain to report.
  std::string_view rule;
  /// Follows the condition's text.
  std::string why;
  std::string advice;

  static FilterMove moved(std::size_t input, cxl::ExprPtr condition, std::string_view rule = {},
                          std::string why = {}) {
    return {{{input, std::move(condition)}}, rule, std::move(why)};
  }
  static FilterMove declined(std::string_view rule, std::string why, std::string advice = {}) {
    return {{}, rule, std::move(why), std::move(advice)};
  }
};

/// The rule under which a condition that stops short of the read is reported, unless a rule of the
/// step in its way says more.
inline constexpr std::string_view kFilterAtRead = "filter_at_read";

/// For any step but a Read or a Compute.
FilterMove move_filter_through(const Plan& plan, const Step& step, const cxl::ExprPtr& condition);

/// If the step is a left join of all matches, and a condition on all its output rejects the rows
/// that have none, makes it an inner join. Returns whether it did.
bool drop_unmatched_rows(const Plan& plan, const Step& step, const cxl::Expr& condition);

/// Whether the condition could be true of one value and not of another that is equal as a key.
bool can_split_a_group(const Plan& plan, const cxl::Expr& condition);

/// Under `continue`, a row that `step` would dead-letter must still reach it.
FilterMove declined_for_dead_letters(const Plan& plan, const Step& step, std::string_view rule);

}  // namespace headrace
