// Rows that outlast the run that made them, for later runs to read.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "exec/spill/batch_store.h"
#include "exec/spill/spill_file.h"
#include "format/memory_table.h"
#include "plan/graph.h"
#include "plan/plan.h"
#include "plan/steps/write.h"

namespace headrace {

/// Holds rows in memory up to a limit, and the rest in a file that vanishes with it. A batch's
/// columns are numbered as those of the shape, and the undeclared ones follow.
class KeptTable final : public MemoryTable {
 public:
  KeptTable(Shape shape, std::string spill_dir, std::uint64_t memory, bool force_spill);

  // Until it is first opened. Only `store` is thread-safe.

  BatchStore::Ticket store(const Batch& rows) { return store_.put(rows); }
  void append(std::size_t part, BatchStore::Ticket rows) {
    parts_[part].push_back(rows);
    rows_ += rows.rows;
  }

  std::uint64_t resident_bytes() const override { return memory_.used(); }
  std::optional<std::uint64_t> row_count() const override { return rows_; }
  std::uint64_t spilled_bytes() const { return spill_.bytes_written(); }
  std::unique_ptr<FileReader> open(std::size_t part, const ReadRequest& request) const override;

 private:
  SpillSpace spill_;
  MemoryAccount memory_;
  BatchStore store_;
  std::vector<std::vector<BatchStore::Ticket>> parts_;
  std::uint64_t rows_ = 0;
};

class Run;
struct Read;

/// A copy on disk of the columns that a Read needs from its one-shot table.
std::shared_ptr<const MemoryTable> spool_table(Run& run, const Read& read);

class MemoryTable;

/// With these two, a Source of `type: memory` gives the rows again, in the same sequence, of the
/// same types and with the same order.
struct KeptRows {
  /// Complete only once the run has succeeded.
  std::shared_ptr<const MemoryTable> table;
  std::vector<SortField> sort_order;
};

/// The demand behind `cache()`, for one output of a node of a bound plan. `kept` must outlast the
/// run.
Demand keep_rows(const Plan& plan, NodeId node, const PlannedNode::Port& port, KeptRows& kept);

}  // namespace headrace
