#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exec/sort/row_codec.h"
#include "exec/sort/run_store.h"
#include "exec/sort/sorter.h"

namespace headrace {

/// One worker's rows: packs them until it holds `run_bytes`, and then sorts them into a run.
class RunBuilder {
 public:
  RunBuilder(const SorterOptions& options, const RowCodec& codec, RunStore& store,
             MemoryAccount& account, std::size_t run_bytes)
      : options_(options), codec_(codec), store_(store), room_(account), run_bytes_(run_bytes) {}

  /// The rows have positions that rise from `position`.
  void add(const Batch& batch, std::int64_t position);
  /// Frees its memory, and gives all its runs.
  std::vector<PackedRun> finish();

 private:
  /// The first key of the last row in the top so far. A row with a later one is not wanted.
  struct Cutoff {
    RowCodec codec;
    ByteWriter row;
  };

  Batch first_key_of(Batch batch) const;
  Batch without_rows_past_cutoff(const Batch& batch) const;
  void set_cutoff(const SortEntry& last);
  void make_room();
  std::span<const SortEntry> sort();
  /// Sorts what it holds. That becomes a run, unless it `may_keep` it and the top is small.
  void flush(bool may_keep);

  const SorterOptions& options_;
  const RowCodec& codec_;
  RunStore& store_;
  Reservation room_;
  std::size_t run_bytes_;
  ByteWriter rows_;
  std::size_t row_count_ = 0;
  std::optional<Cutoff> cutoff_;
  std::vector<PackedRun> runs_;
};

}  // namespace headrace
