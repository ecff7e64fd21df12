// The schema that a table has once a job has written to it.
#pragma once

#include "base/diagnostic.h"
#include "delta/schema.h"

namespace headrace::delta {

struct Snapshot;

struct Evolution {
  /// What the job writes, each of a `table_type`.
  std::vector<Member> columns;
  std::vector<std::string> partition_columns;
  bool may_add_columns = false;
  /// The table's own schema does not count.
  bool replaces = false;
  /// More columns may turn up, or rows keep what they have in the others.
  bool may_lack_columns = false;

  /// Raises, pointing at `span`, if the table cannot take these columns.
  TableSchema applied_to(const Snapshot& table, const Span& span) const;
};

/// Raises unless the table has these partition columns, in any letter case.
void check_partitions(const Snapshot& table, std::span<const std::string> columns,
                      const Span& span);

/// "cannot write the Delta table X: why".
Diagnostic misfit(const Snapshot& table, std::string_view why);
Diagnostic wrong_type(const Snapshot& table, const TableColumn& column, Type given);

}  // namespace headrace::delta
