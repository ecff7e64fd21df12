// A window or a total reads only input rows. So one that stands inside another, as in
// `col("t").diff().cum_sum()`, is first made a column.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/describe.h"
#include "api/expr/node.h"

namespace headrace::api {

class InnerWindows {
 public:
  InnerWindows(const Schema& input, Span place) : input_(input), place_(std::move(place)) {}

  /// The same value, from the input and the columns that it adds to `terms`.
  Expr taken_from(const Expr& expr) { return rewritten(expr, nullptr, false); }
  std::vector<Term> taken_from(const std::vector<NamedExpr>& columns);

  const std::vector<Term>& terms() const { return terms_; }
  const std::vector<std::string>& names() const { return names_; }

 private:
  /// `over` is the enclosing one, if any.
  Expr rewritten(const Expr& expr, const ExprNode* over, bool is_inner);
  Expr as_column(const Expr& expr, const ExprNode* over);

  const Schema& input_;
  Span place_;
  std::span<const NamedExpr> outputs_;
  std::vector<Term> terms_;
  std::vector<std::string> names_;
  std::size_t last_number_ = 0;
};

}  // namespace headrace::api
