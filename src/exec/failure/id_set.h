#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "exec/spill/spill_file.h"

namespace headrace {

struct WideId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
  auto operator<=>(const WideId&) const = default;
};

/// A set that is filled, sealed and then asked. Past its memory it lives on disk as sorted blocks,
/// and a question reads one of them.
class IdSet {
 public:
  IdSet(SpillSpace& space, std::uint64_t memory);

  void add(std::span<const WideId> ids);
  void seal();
  bool empty() const { return held_.empty() && runs_.empty(); }

  // Thread-safe.

  /// Only if it was sealed after the last `add`.
  bool contains(WideId id) const;
  /// Gives each id at least once, in no sequence.
  void for_each(const std::function<void(std::span<const WideId>)>& take) const;

 private:
  struct Block {
    WideId first;
    std::uint64_t place;
  };
  using SortedRun = std::vector<Block>;

  void sort_held();
  void spill_held();
  void write_blocks(std::span<const WideId> sorted, SortedRun& run);
  std::vector<WideId> read(const Block& block) const;
  SortedRun merged_runs();

  std::size_t max_held_;
  std::vector<WideId> held_;
  SpillFile file_;
  std::vector<SortedRun> runs_;
};

}  // namespace headrace
