// Handing a run's rows to the caller in chunks, as they come or as the caller asks for them.
#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "api/background.h"
#include "api/result/table_data.h"
#include "exec/operator.h"

namespace headrace {
class Run;
}

namespace headrace::api {

/// An operator that makes chunks on all workers, and gives them to `take` one at a time, in row
/// sequence. If there is no row, it gives the `empty_chunk`. `columns` must outlast it.
std::unique_ptr<Operator> make_gather(Run& run, const ResultColumns& columns,
                                      const std::function<void(Chunk)>& take);

/// A chunk with no rows, and with the undeclared columns that rows would have had.
Chunk empty_chunk(Run& run, const ResultColumns& columns);

class RowSpool;

/// A run whose rows wait for a caller. Its members throw Failed.
class RowStream {
 public:
  RowStream(const NodeOutput& rows, const DemandOptions& options);
  ~RowStream();

  /// An empty table with the columns of all the others. If rows may have undeclared columns, it
  /// waits for the first, which fix those.
  const TableData& columns();
  /// Null at the end.
  std::shared_ptr<TableData> next();

  /// In a process that was forked from the stream's, its threads do not exist.
  bool is_inherited() const;

 private:
  void produce();
  void offer(Chunk chunk);
  std::optional<Chunk> take();

  pid_t process_;
  std::unique_ptr<RowSpool> spool_;
  PlannedJob job_;
  std::optional<TableData> columns_;
  std::shared_ptr<TableData> first_;
  std::deque<Chunk> ready_;
  Background engine_;  // Last, so that it ends first.
};

}  // namespace headrace::api
