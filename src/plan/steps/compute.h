// The steps that make new values from each row alone.
#pragma once

#include "cxl/statement.h"
#include "plan/step.h"

namespace headrace {

/// Runs CXL statements on each row. Its input's columns pass through.
struct Compute {
  cxl::Statements statements;
};

/// The `level` of a Trace that stands for a validation of severity `warn`. Its rows are counted.
inline constexpr std::string_view kValidationLevel = "validation";

inline cxl::Statement assignment(const Field& target, cxl::ExprPtr value) {
  return {.action = cxl::Statement::Action::Assign, .expr = std::move(value), .target = target.id};
}

inline cxl::Statement filter(cxl::ExprPtr condition) {
  return {.action = cxl::Statement::Action::Filter, .expr = std::move(condition)};
}

/// Adds each row's position in row sequence, by which its dead letter would be ordered.
struct Number {
  ColumnId position{};
};

/// Follows each row with a new one for each rule that it triggers. Columns that are not among
/// `outputs` are the same in all of them.
struct Synthesize {
  struct Output {
    ColumnId id{};
    /// Its column, all of one kind, for the original row and then for each rule's.
    std::vector<ColumnId> from;
  };

  /// For each rule, a Bool column.
  std::vector<ColumnId> triggers;
  std::vector<Output> outputs;
};

}  // namespace headrace
