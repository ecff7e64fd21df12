// Turns relational operations into steps, for every front end. It takes checked expressions and
// column ids, chooses each operation's method, and follows the sort order through it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cxl/check.h"
#include "plan/plan.h"
#include "plan/planner.h"

namespace headrace {

/// The rows that leave a step, as the next operation sees them.
struct Relation {
  StepId step = 0;
  Schema schema;
  Order order;
  NodeId source = 0;  ///< While `order.per_file`, the Source whose files these are.
};

struct Projection {
  std::string name;
  Field column;
};

struct AggregateOptions {
  bool always_hash = false;
  bool per_file = false;  ///< While the rows are those of separate files, each has its own groups.
};

/// Adds the steps of one node. An operation on `rows` leaves its output there. Joins and work on
/// whole groups take several calls, which `JoinBuilder` and `GroupBuilder` offer.
class PlanBuilder {
 public:
  PlanBuilder(Plan& plan, const PlanOptions& options, NodeId node)
      : plan_(plan), options_(options), node_(node) {}

  Plan& plan() const { return plan_; }
  const PlanOptions& options() const { return options_; }
  NodeId node_id() const { return node_; }
  PlannedNode& node() const { return plan_.nodes[node_]; }
  const std::string& name() const { return node().name; }
  bool dead_letters() const { return plan_.settings.errors.continues; }

  const Field& new_column(std::string name, Type type) const;
  /// The site for failures of `rows`. Call it before adding steps that can fail: under
  /// `strategy: continue` it numbers the rows, so that their dead letters keep this sequence.
  FailureSite failure_site(Relation& rows, std::string stage, std::string_view category) const;

  StepId read(Read files, FailureSite site) const;
  /// Adds a step that has no method to choose, so that its caller describes it in full.
  template <AnyOf<Write, Gate, RowCap, Synthesize, Call, GroupCall> T>
  void append(Relation& rows, T operation, FailureSite site = {}) const {
    extend(rows, std::move(operation), std::move(site));
  }

  /// The columns that the statements assign have no name until the caller puts them in the schema.
  void compute(Relation& rows, cxl::Statements statements, FailureSite site = {}) const;
  void filter(Relation& rows, cxl::ExprPtr condition, FailureSite site = {}) const;
  /// Makes `outputs` the only fields. The order holds as far as its columns are among them.
  void project(Relation& rows, std::span<const Projection> outputs) const;
  /// Keeps the first row of each key.
  void distinct(Relation& rows, std::vector<ColumnId> keys, bool may_use_order = true) const;
  /// A stable sort, which is left out if the rows have that order.
  void sort(Relation& rows, std::vector<SortKey> keys) const;
  void limit(Relation& rows, std::uint64_t count) const;
  /// Fills the result of each of `program.windows`, and keeps the rows' sequence. It may change the
  /// program's statements, and run and remove those of its first part.
  void window(Relation& rows, std::vector<ColumnId> keys, std::vector<SortKey> order,
              cxl::RowProgram& program, const FailureSite& site) const;
  /// One row for each group, with the keys and then what `program` emits.
  Relation aggregate(Relation input, std::span<const Field> keys, cxl::GroupProgram program,
                     AggregateOptions options = {}) const;
  /// One input after the other. Fields are paired by position, and converted to a common type.
  Relation union_all(std::vector<Relation> inputs) const;

  /// Records that this node drops the order. The default `fix` is to sort after it.
  OrderLoss loss(std::string why, std::string fix = {}, Span span = {}) const;
  /// Why `order` does not bring the rows of a group together.
  std::string why_not_grouped(const Order& order) const;
  /// The files within each of which the order holds, or none if it holds across all rows.
  std::span<const PlannedFile> separate_files(const Relation& rows) const;

 private:
  friend class GroupBuilder;
  friend class JoinBuilder;

  StepId add(Operation operation, std::vector<StepId> inputs, FailureSite site = {}) const;
  template <class T>
  void extend(Relation& rows, T operation, FailureSite site = {}) const {
    rows.step = add(std::make_shared<T>(std::move(operation)), {rows.step}, std::move(site));
  }

  // The two rewrites that follow from the order. Each notes its answer in the plan.
  bool is_already_sorted(const Relation& rows, std::span<const SortKey> keys) const;
  /// Whether the rows of each group are neighbours. `what` names the step, as in "the window".
  bool holds_one_group(const Relation& rows, std::span<const ColumnId> keys,
                       std::string_view what) const;

  Plan& plan_;
  const PlanOptions& options_;
  NodeId node_;
};

}  // namespace headrace
