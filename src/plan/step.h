// A step is one operation of the engine. Binding turns each of the author's nodes into a few.
// Every step has one output, which any number of steps may read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "column/schema.h"
#include "plan/properties.h"

namespace headrace {

/// An index into `Plan::steps`.
using StepId = std::size_t;
/// An index into `Plan::nodes`.
using NodeId = std::size_t;

/// A point where rows must pass between workers.
struct Crossing {
  enum class Kind : std::uint8_t { Hash, Range, Broadcast, Gather };

  Kind kind{};
  std::vector<ColumnId> keys;
};

/// Which rows of an input a step must get in one place.
enum class Need : std::uint8_t {
  AnyRows,     ///< It works row by row.
  Runs,        ///< Each whole group of the keys. A group's rows are neighbours already.
  Groups,      ///< Each whole group of the keys, wherever its rows are.
  Ranges,      ///< Whole ranges of the keys, as it gives its rows in their order.
  AllRows,     ///< The whole input.
  InCaller,    ///< The whole input, in the calling process.
  Everywhere,  ///< The whole input, wherever rows of its other input are.
};

/// What a step does with rows between their arrival and their leaving.
enum class Buffering : std::uint8_t {
  None,
  Holds,     ///< Rows stream, but its memory grows with them. It gets a share of the limit.
  Blocks,    ///< It keeps rows until the input has ended, and gets a share too.
  Consumes,  ///< No row leaves before the input has ended, but it keeps none.
};

/// What a step asks of one input. Stages, exchanges and memory shares follow from it.
struct InputNeed {
  Need rows = Need::AnyRows;
  std::vector<ColumnId> keys = {};
  Buffering buffering = Buffering::None;
};

/// What a step does, as data: one of a closed set of kinds. Each is declared in `plan/steps`,
/// and has its operator in `exec`. A copy shares the data.
class Operation {
  template <class... Kinds>
  using OneOf = std::variant<std::shared_ptr<Kinds>...>;

  OneOf<struct Read, struct Write, struct Demand, struct Compute, struct Call, struct GroupCall,
        struct Number, struct Synthesize, struct Merge, struct Hold, struct Gate, struct Limit,
        struct Sort, struct SortWithinGroups, struct Distinct, struct Aggregate, struct Window,
        struct Join, struct PickMatch, struct CollectMatches, struct RowCap, struct Exchange>
      kind_;

 public:
  template <class Kind>
  Operation(std::shared_ptr<Kind> kind)
      : kind_(std::in_place_type<decltype(kind)>, std::move(kind)) {}

  /// For a question about one kind. A pass over all steps calls `visit`.
  template <class Kind>
  Kind* as() const {
    const auto* const held = std::get_if<std::shared_ptr<Kind>>(&kind_);
    return held != nullptr ? held->get() : nullptr;
  }

  /// Calls the overload for its kind. Include `plan/steps/all.h`, and name each kind, so that a new
  /// one does not compile until the pass knows it.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit([&](const auto& kind) -> decltype(auto) { return visitor(*kind); }, kind_);
  }

  /// A copy that shares nothing.
  Operation clone() const;

  // Each kind defines these four.

  /// One line for the plan, such as "sort by day, amount desc".
  std::string describe(const ColumnCatalog& columns) const;
  /// Drops the work that no column in `wanted` depends on, and returns the columns that it then
  /// needs from each input. With `keep_failures`, work that can fail stays. May be called again.
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures) const;
  InputNeed need(std::size_t input) const;
  /// Whether it can reject single rows. Such a step has a FailureSite.
  bool can_fail() const;

  /// Whether rows from this input can leave before the input has ended.
  bool streams(std::size_t input) const;
  /// Whether it holds memory that grows with its input.
  bool holds_rows() const;
  std::optional<Crossing> crossing(std::size_t input) const;
};

/// How a step's rejected rows are reported. Its columns are in the batch that the step rejects.
struct FailureSite {
  std::string stage;          ///< As in a dead letter: "transform:clean".
  std::string_view category;  ///< The usual dead-letter category. Must be a literal.
  std::optional<ColumnId> origin;
  /// All its rows go to a limit that stops the read, so a failure past that limit does not count.
  bool ends_at_limit = false;

  // Under `strategy: continue` only, but a failed group always has its keys in `row`.
  FieldList row;  ///< What a dead letter shows.
  /// Orders the node's letters. Without it, they go as they come.
  std::optional<ColumnId> position;
  int phase = 0;  ///< A node's letters of a later phase follow the earlier ones.
  std::vector<Field> correlation_key;
  /// The last Route branch that its rows took. If a Merge has mixed branches, a column holds it.
  std::string route;
  std::optional<ColumnId> route_column;

  ColumnSet columns() const;
};

struct Step {
  NodeId node = 0;
  /// They end in this sequence: no row arrives from one until all before it have ended.
  std::vector<StepId> inputs;
  Operation operation;
  FailureSite failure;

  /// Under `--no-rewrite`, for a node's last step: its visible columns, which are all kept.
  ColumnSet written;
  /// Filled by narrowing: the columns that some reader wants, and those taken from each input.
  ColumnSet wanted;
  std::vector<ColumnSet> needs;
  /// Filled last. A step that a cluster adds has none.
  StepProperties properties;

  template <class Kind>
  Kind* as() const {
    return operation.as<Kind>();
  }
};

/// Joins lambdas into one visitor.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

template <class Kind, class... Kinds>
concept AnyOf = (... || std::is_same_v<Kind, Kinds>);

std::vector<ColumnId> column_ids(std::span<const Field> fields);
std::vector<ColumnId> column_ids(std::span<const SortKey> keys);

/// "day, amount desc".
std::string describe_order(std::span<const SortKey> keys, const ColumnCatalog& columns);

}  // namespace headrace
