// Checked CXL statements that work on one row at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cxl/expr.h"

namespace headrace::cxl {

struct Statement {
  enum class Action : std::uint8_t {
    Assign,   ///< `target` = `expr`: a `let` or an `emit`.
    Filter,   ///< Keeps the rows for which `expr` is true.
    Require,  ///< Fails, with `message`, the rows for which `expr` is not true.
    /// `emit each`: runs `body` with `target` as each element of `expr`. If one element fails, the
    /// input row fails and gives no rows at all.
    Expand,
    /// Reports `message` and `expr` for the rows that pass `guard`, if there is one. It never fails
    /// a row.
    Trace,
  };

  /// When a Trace reports. Whoever runs the statements sees to all but `EachRow`.
  enum class Occasion : std::uint8_t { EachRow, FailedRow, Start, End };

  Action action = Action::Assign;
  ExprPtr expr = {};
  ColumnId target = {};

  /// What a failure here reports, beside its cause.
  std::string field = {};
  std::string route = {};
  std::string message = {};
  std::string_view category = {};  ///< As in RowFailure.

  std::vector<Statement> body = {};
  bool outer = false;
  std::uint64_t max_expansion = 0;

  ExprPtr guard = {};
  std::string level = {};
  Occasion occasion = Occasion::EachRow;
  std::uint64_t every = 1;  ///< Of so many rows, only the last reaches the guard.

  /// For a Filter that the planner has moved here from another node: that node.
  std::optional<std::size_t> moved_from = {};
};

using Statements = std::vector<Statement>;

bool can_fail(const Statement& statement);
/// Whether it reports the rows that reach it, as a Trace or through `debug`.
bool logs(const Statement& statement);
ColumnSet columns_read(const Statement& statement);
ColumnSet columns_written(const Statement& statement);
std::string to_text(const Statement& statement, const ColumnCatalog& columns);

}  // namespace headrace::cxl
