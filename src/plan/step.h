// A step is one operation of the engine. Binding turns each of the author's nodes into a few.
// Every step has one output, which any number of steps may read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "column/schema.h"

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

/// What a step does, as data. Each kind has its header in `plan/steps`, and its operator in `exec`.
class Operation {
 public:
  virtual ~Operation() = default;

  /// One line for the plan, such as "sort by day, amount desc".
  virtual std::string describe(const ColumnCatalog& columns) const = 0;

  /// Drops the work that no column in `wanted` depends on, and returns the columns that it then
  /// needs from each input. With `keep_failures`, work that can fail stays. May be called again.
  virtual std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures) = 0;

  /// Whether it can reject single rows. Such a step has a FailureSite.
  virtual bool can_fail() const { return false; }
  /// Whether rows from this input can leave before the input has ended.
  virtual bool streams(std::size_t /*input*/) const { return true; }
  /// Whether it holds memory that grows with its input. Such a step gets a part of the limit.
  virtual bool holds_rows() const { return false; }
  virtual std::optional<Crossing> crossing(std::size_t /*input*/) const { return std::nullopt; }
};

/// How a step's rejected rows are reported. Its columns are in the batch that the step rejects.
struct FailureSite {
  std::string stage;          ///< As in a dead letter: "transform:clean".
  std::string_view category;  ///< The usual dead-letter category. Must be a literal.
  std::optional<ColumnId> origin;
  /// All its rows go to a limit that stops the read, so a failure past that limit does not count.
  bool ends_at_limit = false;

  // Under `strategy: continue` only, but a failed group always has its keys in `row`.
  std::vector<Field> row;  ///< What a dead letter shows.
  std::optional<ColumnId>
      position;   ///< Orders the node's letters. Without it, they go as they come.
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
  /// The copies of a finished plan share it.
  std::shared_ptr<Operation> operation;
  FailureSite failure;

  /// The visible columns of the output as written, which `--no-rewrite` keeps. Only a node's last
  /// step has them.
  ColumnSet written;
  /// Filled by narrowing: the columns that some reader wants, and those taken from each input.
  ColumnSet wanted;
  std::vector<ColumnSet> needs;

  /// The operation, if it is a T.
  template <class T>
  T* as() const {
    return dynamic_cast<T*>(operation.get());
  }
};

/// "day, amount desc".
std::string describe_order(std::span<const SortKey> keys, const ColumnCatalog& columns);

}  // namespace headrace
