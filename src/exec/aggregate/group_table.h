// Groups and their totals, found by key.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "exec/aggregate/grouping.h"
#include "exec/hash/dense_keys.h"
#include "exec/hash/few_texts.h"
#include "exec/hash/key_table.h"
#include "exec/hash/partitioner.h"

namespace headrace {

/// Used by one thread at a time.
class GroupTable {
 public:
  /// `dense_bytes` may go to finding the groups of an int key directly.
  explicit GroupTable(const Grouping& grouping, std::size_t dense_bytes = 0);

  /// `in_sequence` says that the rows are as the step was given them, and not gathered from several
  /// workers.
  void add(const Batch& batch, Content content, bool in_sequence = false);
  /// For a table that has left the cache: brings it back, if that pays for so many rows.
  void warm_for(std::size_t rows);
  std::size_t size() const { return keys_.size(); }
  std::size_t bytes() const {
    return keys_.bytes() + dense_.bytes() + few_texts_.bytes() + totals_.bytes();
  }

  // These two give all groups, and leave the table empty, with room for as many.

  void save_all(const std::function<void(Batch)>& take);
  void finish_all(Receiver& next);

  /// May precede `finish_all`, between stages.
  void finish_large_groups() { totals_.finish_large_groups(grouping_.run()); }

  /// Frees the room of an empty table.
  void shrink();

 private:
  /// Adds those that are new.
  void find_groups(const Batch& batch, std::span<Row> groups);
  void insert(std::span<const Column> keys, std::span<Row> groups);
  void empty_into(const std::function<void(Batch keys, std::size_t first)>& take);

  const Grouping& grouping_;
  std::vector<ColumnId> key_ids_;
  KeyTable keys_;
  DenseKeys dense_;
  FewTexts few_texts_;
  Totals totals_;
};

/// Divides rows and states among partitions by their keys. Used by one thread at a time.
class GroupSplitter {
 public:
  using Deliver = std::function<void(std::size_t partition, const Batch&, Content)>;

  /// It holds about `bytes` of each content.
  GroupSplitter(const Aggregate& aggregate, HashPartitioning partitioning, std::size_t bytes,
                const Deliver& deliver);

  void add(const Batch& batch, Content content);
  /// The same, but it leaves out and returns the rows of a partition that has far more than its
  /// share. They mostly have one key, for whose partition all threads would wait.
  std::vector<Row> add_unless_crowded(const Batch& batch, Content content);
  /// Empties and shrinks the table, and delivers all its states.
  void add(GroupTable& table);
  void flush();

 private:
  PartitionedRows scatter(const Batch& batch);
  Partitioner& partitioner(Content content) { return content == Content::Rows ? rows_ : states_; }

  std::vector<ColumnId> key_ids_;
  std::vector<std::uint64_t> hashes_;
  Partitioner rows_;
  Partitioner states_;
};

}  // namespace headrace
