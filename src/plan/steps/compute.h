#pragma once

#include "cxl/statement.h"
#include "plan/step.h"

namespace headrace {

/// Runs CXL statements on each row. Its input's columns pass through.
struct Compute {
  explicit Compute(cxl::Statements body) : statements(std::move(body)) {}

  cxl::Statements statements;

  bool can_fail() const;
};

/// The `level` of a Trace that stands for a validation of severity `warn`. Its rows are counted.
inline constexpr std::string_view kValidationLevel = "validation";

cxl::Statement assignment(const Field& target, cxl::ExprPtr value);
cxl::Statement filter(cxl::ExprPtr condition);

}  // namespace headrace
