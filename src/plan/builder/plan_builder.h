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

struct WindowKeys {
  std::vector<ColumnId> keys;
  std::vector<SortKey> order = {};
};

struct WindowOptions {
  /// Otherwise the rows leave as the last window has sorted them.
  bool keeps_sequence = true;
  /// A group's rows share its array, but a sort would copy it for each. So these statements are
  /// run and removed before the rows return to their sequence.
  cxl::Statements* readers = nullptr;
};

/// Keeps the first field of each column.
std::vector<Field> without_repeated_ids(std::vector<Field> fields);

/// Adds the steps of one node. An operation on `rows` leaves its output there. Joins and work on
/// whole groups take several calls, which `JoinBuilder` and `GroupBuilder` offer.
class PlanBuilder {
 public:
  static constexpr std::size_t kMaxKeysOfSets = 62;
  static constexpr std::size_t kMaxSets = 256;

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
  /// The first of so many phases, which follow all that the node has taken.
  int take_phases(int count) const { return std::exchange(node().phases, node().phases + count); }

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
  /// At most `count` rows, after the first `skipped`.
  void limit(Relation& rows, std::uint64_t count, std::uint64_t skipped = 0) const;
  /// Fills the result of each call, which is over one of `windows`.
  void window(Relation& rows, std::span<const WindowKeys> windows,
              std::vector<cxl::WindowCall> calls, const FailureSite& site,
              WindowOptions options = {}) const;
  /// One row for each group, with the keys and then what `program` emits.
  Relation aggregate(Relation input, std::span<const Field> keys, cxl::GroupProgram program,
                     AggregateOptions options = {}) const;
  /// The groups of one set after another. A set has a bit for each key that it leaves out, the
  /// lowest for the last. The fields are new columns: the keys, the results of `program.calls`, and
  /// those bits. `program.after` is left to the caller.
  Relation grouping_sets(Relation input, std::span<const Field> keys,
                         std::span<const std::uint64_t> sets, cxl::GroupProgram program) const;
  /// One input after the other. Fields are paired by position, and converted to a common type.
  Relation union_all(std::vector<Relation> inputs) const;
  /// Gives all inputs the same fields, by first appearance. One that an input lacks is null there.
  void align_by_name(std::span<Relation> inputs) const;
  /// Pairs fields as `union_all` does. Nulls are equal, and rows come by first appearance.
  Relation set_operation(std::vector<Relation> inputs, SetOperation operation) const;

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
