// What planning has learnt from the inputs' footers, sizes and first rows.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cxl/expr.h"

namespace headrace {

struct Plan;
struct Step;

/// Each question is answered once. The answers go to a cluster's workers, so that they make the
/// same plan. With HEADRACE_FORCE_ESTIMATES set to a seed, as in the tests, the answers are random.
struct Survey {
  /// Empty where the files gave no answer.
  std::map<std::string, std::vector<double>> answers;
  /// No file is sampled any more.
  bool is_closed = false;

  // Each takes a Read step, and expressions over its fields. Its own filters play no part.

  std::optional<double> rows(const Plan& plan, const Step& read);
  /// For a plain column of ints or dates: how many values its statistics leave room for.
  std::optional<double> range(const Plan& plan, const Step& read, const cxl::Expr& column);
  /// The share of rows that pass all the conditions.
  std::optional<double> share(const Plan& plan, const Step& read,
                              std::span<const cxl::ExprPtr> conditions);

  struct Values {
    double distinct = 1;
    /// The share of the rows that have the most common one, if that is large.
    double top_share = 0;
  };
  std::optional<Values> values(const Plan& plan, const Step& read, const cxl::ExprPtr& expr);
};

}  // namespace headrace
