#include "exec/sink/null_rules.h"

#include <algorithm>

#include "column/print.h"
#include "format/typed/typed_rows.h"

namespace headrace {
namespace {

/// The column is nested wherever the rule has members.
bool breaks_rule(const Column& column, Row row, const delta::NullRule& rule) {
  if (column.is_null(row)) return rule.is_required;
  for (std::size_t member = 0; member < rule.members.size(); ++member) {
    const auto [first, count] = column.ranges()[row];
    for (Row child = first; child < first + count; ++child) {
      if (breaks_rule(column.children()[member], child, rule.members[member])) return true;
    }
  }
  return false;
}

}  // namespace

void check_null_rules(const Write& write, const OutputRows& rows, RowFailures& failures) {
  for (std::size_t i = 0; i < write.sources.size(); ++i) {
    const delta::NullRule& rule = write.sources[i].nulls;
    if (rule.is_lax()) continue;
    RowFailures misfits;
    const Column column = laid_out(rows.columns[i], write.request.types[i], misfits);
    // The writer reports those.
    if (!misfits.empty() || (rule.members.empty() && column.null_mask() == nullptr)) continue;
    for (Row row = 0; row < rows.size; ++row) {
      if (!breaks_rule(column, row, rule)) continue;
      failures.add({.row = row,
                    .message = write.stages_rows() ? "a merge compares it, so it may not be null"
                                                   : "the table allows no null there",
                    .field = write.request.names[i],
                    .value = column.is_null(row) ? "null" : to_text(column.value(row))});
    }
  }
}

}  // namespace headrace
