// Dead letters on their way to a file: rows of a batch, so that they spill and sort like any
// others.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "column/schema.h"
#include "exec/spill/batch_store.h"
#include "plan/step.h"

namespace headrace {

namespace letter {
/// These two Ints order the letters: by node, phase and round, and then by row.
inline constexpr ColumnId kRank{0};
inline constexpr ColumnId kPosition{1};
/// A packed Origin, or null.
inline constexpr ColumnId kOrigin{2};
/// The step that rejected the row, whose FailureSite names the cells.
inline constexpr ColumnId kStep{3};
/// Strings: the CSV cells from the triggering field to the trigger flag, and the row's cells, each
/// as by `encode_text`.
inline constexpr ColumnId kFacts{4};
inline constexpr ColumnId kCells{5};
/// An Int that rises in the step's row sequence. Rows made from one input row share a position.
inline constexpr ColumnId kArrival{6};

/// What letters are sorted by.
inline constexpr std::array kOrder{kRank, kPosition, kStep, kArrival};
/// The places of two cells in `kFacts`, if letters keep their reasons.
inline constexpr std::size_t kFieldCell = 0;
inline constexpr std::size_t kCauseCell = 3;
}  // namespace letter

struct LetterPile {
  std::vector<BatchStore::Ticket> batches;
  /// How many letters there are, by the Source of their rows and the step that rejected them.
  std::map<std::pair<std::optional<NodeId>, StepId>, std::uint64_t> counts;

  void add(const LetterPile& other) {
    batches.insert(batches.end(), other.batches.begin(), other.batches.end());
    for (const auto& [key, count] : other.counts) counts[key] += count;
  }
};

}  // namespace headrace
