// A tree of inner joins, with the filters and new columns between them, as its inputs and the
// conditions among them. Any tree that tests all the conditions gives the same rows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "plan/schedule.h"
#include "plan/steps/join.h"

namespace headrace {

/// One bit for each input of a graph.
using InputSet = std::uint64_t;

constexpr bool is_within(InputSet some, InputSet all) { return (some & ~all) == 0; }

/// One join of a tree.
struct Pairing {
  InputSet driver = 0;
  InputSet build = 0;

  bool operator==(const Pairing&) const = default;
};
/// Each after those that make its sides.
using JoinTree = std::vector<Pairing>;

struct JoinGraph {
  static constexpr std::size_t kMaxInputs = 64;

  struct Input {
    StepId step = 0;
    /// Each column that is used, and its id in the graph. They differ only where two inputs have
    /// the same columns.
    std::vector<Join::BuildColumn> columns;
  };

  struct Term {
    cxl::ExprPtr expr;
    InputSet inputs = 0;
  };

  struct Condition {
    Term test;
    /// If it can serve as a key: `left op right`.
    Term left = {};
    Term right = {};
    cxl::Op op = cxl::Op::Equal;

    /// Whether it has one operand on each side.
    bool links(Pairing sides) const;
  };

  /// As written, so that the rows come ordered by the first input's, then by the second's, and so
  /// on.
  std::vector<Input> inputs;
  /// Each is a class of terms, of one input each, that must all be equal as keys.
  std::vector<std::vector<Term>> equal_keys;
  std::vector<Condition> conditions;
  /// The columns that are wanted of the last join.
  std::map<ColumnId, cxl::ExprPtr> outputs;

  JoinTree written;
  /// For each of `written`: its step, and those up to the next join.
  std::vector<std::vector<StepId>> steps;

  /// A term of one input, under that input's own ids.
  cxl::ExprPtr on_input(const Term& term, const ColumnCatalog& columns) const;
};

/// Why a Join's step must keep its sides and its place, or nothing if it need not. These need
/// `analyse_steps`.
std::string_view why_join_is_fixed(const Step& step);

/// The graph of the join `last`, with the joins behind it that `is_free` allows and that nothing
/// else reads. Nothing if its expressions would grow too large. Either way, it adds those joins to
/// `taken`.
std::optional<JoinGraph> find_join_graph(Plan& plan, std::span<const std::vector<Reading>> readers,
                                         const std::vector<bool>& is_free, StepId last,
                                         std::vector<bool>& taken);

}  // namespace headrace
