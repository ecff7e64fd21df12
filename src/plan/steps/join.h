// The steps of a Combine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cxl/expr.h"
#include "plan/kinds.h"
#include "plan/step.h"

namespace headrace {

/// One operand of the `and` that pairs rows. It reads columns under the ids of the Join's output.
struct JoinCondition {
  enum class Role : std::uint8_t {
    Equality,    ///< `driver == build`, looked up by hash.
    Bound,       ///< `driver op build`, looked up by order. A Join has at most two.
    DriverOnly,  ///< Cannot fail.
    BuildOnly,   ///< Cannot fail.
    Residual,    ///< Tested on each pair that the others leave.
  };

  Role role = Role::Residual;
  cxl::ExprPtr test;
  std::string text;  ///< As written.

  // For a key. Both operands have one kind.
  cxl::Op op = cxl::Op::Equal;
  cxl::ExprPtr driver;
  cxl::ExprPtr build;

  bool is_key() const { return role == Role::Equality || role == Role::Bound; }
  /// An equality that alone can rule out a row.
  bool is_plain_equality() const { return role == Role::Equality && !is_guarded_key(); }
  /// A key with an operand that can fail. Such a failure counts only for a pair of rows that passes
  /// the conditions before it, so the key may narrow a search but never decides alone.
  bool is_guarded_key() const;
  /// Whether `test` runs on each candidate pair.
  bool tests_pairs() const;
};

/// How a message points at a driver row.
struct DriverLabel {
  struct Key {
    std::string text;
    cxl::ExprPtr value;
  };

  std::vector<Key> keys;
  std::optional<ColumnId> origin;

  ColumnSet columns() const;
};

/// How many matches a driver row may have, and which of them count.
struct MatchRules {
  enum class Match : std::uint8_t { First, One, All };

  Match match = Match::First;
  bool requires_match = false;  ///< A driver row without one ends the run.
  /// Under `One`: the author set no `match`, and so asked for no check of rows that nothing needs.
  bool is_default = false;

  /// Under `One`: the build side is a subquery that stands for one value.
  bool is_subquery = false;
  std::string others;  ///< What was searched, for messages: "`products`".
  DriverLabel label;
  Span span;

  /// Whether a driver row can end the run.
  bool reports() const { return match == Match::One || requires_match; }
};

/// Of the build rows that the equalities find, the match is the one whose operand of the only Bound
/// is closest to the driver's. Among equals that is the last, or looking forward the first.
struct AsOf {
  AsOfDirection direction = AsOfDirection::Backward;
  /// The greatest distance, or null. For dates and times it is a duration.
  Value tolerance = {};
};

/// Pairs each driver row with the build rows that pass all conditions. Rows leave in driver
/// sequence, and a row's matches in build sequence. The driver's columns pass through.
struct Join {
  static constexpr std::size_t kBuild = 0;
  static constexpr std::size_t kDriver = 1;

  /// The build side's columns get new ids, as both inputs may come from one step.
  struct BuildColumn {
    ColumnId input{};
    ColumnId output{};
  };
  /// The values of the `outcome` column. Only the first two leave the step.
  enum class Outcome : std::uint8_t { Matched, Missed, SecondMatch, Failed };

  JoinKind kind = JoinKind::Inner;
  std::vector<BuildColumn> build_columns;
  std::vector<JoinCondition> conditions;  ///< As written.
  MatchRules rules;

  // Two Int columns that it adds.
  ColumnId position{};  ///< Rises from one driver row to the next.
  ColumnId outcome{};

  std::optional<AsOf> as_of = {};

  // Set by rewrites.

  /// An equality, as a place in `conditions`, and how both inputs are sorted by it.
  struct MergeKey {
    std::size_t condition = 0;
    bool descending = false;
    bool build_nulls_first = false;
  };
  /// If any, both inputs come in this order, and only the build rows near the driver's are held.
  std::vector<MergeKey> merge_order = {};
  /// The equalities, as places in `conditions`, whose build keys some Read tests.
  std::vector<std::size_t> filtering_keys = {};
  /// The planner added it, to drop rows that a later Join of the same build rows would not match.
  bool is_reduction = false;
  /// Such a Join stands ahead of work that can fail, so its build side must always be whole.
  bool guards_failures = false;

  /// The input id of a column of the build side.
  std::optional<ColumnId> build_input(ColumnId output) const;
  /// An expression that reads only the build side, under that side's own ids.
  cxl::ExprPtr on_build_input(const cxl::ExprPtr& expr, const ColumnCatalog& columns) const;
  /// Whether nobody can tell if rows of that input that match nothing never arrive.
  bool ignores_unpaired(std::size_t input) const;
  /// The output ids of `build_columns`.
  ColumnSet build_outputs() const;

  /// It rejects only driver rows.
  bool can_fail() const;
};

/// Follows a chain of Joins in which a later one reads the build side of an earlier one, so that
/// only now is it known which combinations are complete. Of the rows that one driver row became,
/// those count in which most inputs matched.
struct PickMatch {
  JoinKind kind = JoinKind::Inner;  ///< Of the chain as a whole.
  ColumnId position{};              ///< Of the first Join.
  std::vector<ColumnId> outcomes;   ///< Of each Join.
  MatchRules rules;

  // Two Int columns for its own use.
  ColumnId misses{};
  ColumnId ties{};
};

/// Follows a Join. Of the rows that one driver row became it keeps the first, and adds an array
/// that holds a map for each match.
struct CollectMatches {
  ColumnId position{};
  ColumnId outcome{};
  std::vector<Field> fields;  ///< Of each map.
  ColumnId array{};
  MatchRules rules;
  /// An Int column for its own use: the memory that the array takes.
  ColumnId bytes{};
};

/// Ends the run if more than `rows` rows pass.
struct RowCap {
  std::uint64_t rows = 0;
};

}  // namespace headrace
