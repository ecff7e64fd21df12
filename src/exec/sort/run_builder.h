#pragma once

#include <functional>
#include <optional>

#include "exec/sort/buckets.h"
#include "exec/sort/row_codec.h"
#include "exec/sort/sorted_runs.h"
#include "exec/sort/sorter.h"

namespace headrace {

/// One worker's rows: packs them until it holds `run_bytes`, and then sorts them into a run. If the
/// sort has buckets, that is only for the rows that they cannot take.
class RunBuilder {
 public:
  /// Gives the sort's buckets, or null. It may make them from these rows.
  using BucketsFor = std::function<Buckets*(std::string_view rows, std::size_t row_count)>;

  RunBuilder(const SorterOptions& options, const RowCodec& codec, RunStore& store,
             MemoryAccount& account, std::size_t run_bytes, BucketsFor buckets_for)
      : options_(options),
        codec_(codec),
        store_(store),
        room_(account),
        run_bytes_(run_bytes),
        buckets_for_(std::move(buckets_for)) {}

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
  /// Offers the buckets the last `count` rows, which start at `offset`. Returns whether they took a
  /// good part.
  bool scatter(std::size_t offset, std::size_t count);
  bool start_scattering();
  std::span<const SortEntry> sort();
  /// Sorts what it holds. That becomes a run, unless it `may_keep` it and the top is small.
  void flush(bool may_keep);

  const SorterOptions& options_;
  const RowCodec& codec_;
  RunStore& store_;
  Reservation room_;
  std::size_t run_bytes_;
  BucketsFor buckets_for_;
  std::optional<Scatterer> scatterer_;
  /// It stops until the next run if the buckets take too few rows.
  bool is_scattering_ = false;
  ByteWriter rows_;
  std::size_t row_count_ = 0;
  std::optional<Cutoff> cutoff_;
  std::vector<PackedRun> runs_;
};

}  // namespace headrace
