#pragma once

#include <set>

#include "exec/table/table_plan.h"
#include "plan/steps/write.h"

namespace headrace {

struct MergeRequest {
  const TableWrite& sink;
  std::shared_ptr<const delta::Snapshot> table;
  /// The one that the table will have.
  const delta::TableSchema& schema;
  /// The Sink's working file.
  InputFile changes;
  /// The table's rows do not count, as they are all to be removed.
  bool starts_afresh = false;
  bool looks_for_ties = false;
  /// In lower case. If the new rows lack one of these columns, a replaced row does not keep it.
  std::set<std::string> own_columns = {};
};

struct Merged {
  TableFiles removed;
  /// A new row has replaced one with the same `sequence_by`, and other values.
  bool has_ties = false;
};

/// Writes the data files that the merge adds.
Merged merge_rows(const MergeRequest& request, TableWork& work);

}  // namespace headrace
