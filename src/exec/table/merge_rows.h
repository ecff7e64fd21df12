#pragma once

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
};

/// Writes the data files that the merge adds, and returns those that it removes.
TableFiles merge_rows(const MergeRequest& request, TableWork& work);

}  // namespace headrace
