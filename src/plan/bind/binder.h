// Binding checks a node against its inputs, follows the sort order through it, and adds its steps
// to the plan. Each kind of node has a `bind_node` function in a file of its own.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cxl/check.h"
#include "plan/graph.h"
#include "plan/plan.h"
#include "plan/planner.h"

namespace headrace {

/// The rows that leave a step, as the next node sees them.
struct Stream {
  StepId step = 0;
  Schema schema;
  Order order;
  /// The names that a Sink with `include_unmapped: false` keeps. Empty means all.
  std::vector<std::string> emitted;
  /// While `order.per_file`, the Source whose files these are.
  std::optional<NodeId> source;
};

/// A node's outputs by port. The main one has no name.
using Outputs = std::vector<std::pair<std::string, Stream>>;

/// What the `bind_node` function of one node works with.
class Binder {
 public:
  using Constants = std::vector<std::pair<std::string, Value>>;

  Binder(Plan& plan, const PlanOptions& options, const Constants& constants, NodeId node)
      : plan_(plan), options_(options), constants_(constants), node_(node) {}

  Plan& plan() const { return plan_; }
  const PlanOptions& options() const { return options_; }
  NodeId node_id() const { return node_; }
  PlannedNode& node() const { return plan_.nodes[node_]; }
  const std::string& name() const { return node().name; }
  bool dead_letters() const { return plan_.settings.errors.continues; }

  const Field& new_column(std::string name, Type type) const;
  /// A scope for CXL over `row`.
  cxl::Scope scope(const Schema& row) const;

  /// Raises, with a suggestion, if there is no such field. `key` is the setting that named it.
  const Field& field(const Schema& schema, const Name& name, std::string_view key) const;
  std::vector<Field> fields(const Schema& schema, std::span<const Name> names,
                            std::string_view key) const;
  /// Also refuses a repeated field, one that cannot be ordered, and, unless `may_drop`,
  /// `null_order: drop`.
  std::vector<SortKey> sort_keys(const Schema& schema, std::span<const SortField> fields,
                                 std::string_view key, bool may_drop = false) const;

  /// The site for failures of the rows of `input`. Call it before adding steps that can fail: under
  /// `strategy: continue` it numbers the rows, so that their dead letters keep this sequence.
  FailureSite failure_site(Stream& input, std::string stage, std::string_view category) const;

  StepId add(Operation operation, std::vector<StepId> inputs, FailureSite site = {}) const;
  /// Returns `input` if there are no statements.
  StepId compute(StepId input, cxl::Statements statements, FailureSite site = {}) const;

  /// A loss of order at this node.
  OrderLoss loss(std::string why, std::string fix, Span span = {}) const;

 private:
  Plan& plan_;
  const PlanOptions& options_;
  const Constants& constants_;
  NodeId node_;
};

/// Whether the stream's order holds only within each of several files.
bool spans_files(const Plan& plan, const Stream& stream);

std::vector<ColumnId> ids_of(std::span<const Field> fields);

Stream bind_node(const Binder& binder, const SourceSpec& spec);
Stream bind_node(const Binder& binder, const TransformSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const AggregateSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const ReshapeSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const SortSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const LimitSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const FunctionSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const SinkSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const MergeSpec& spec, std::vector<Stream> inputs);
Stream bind_node(const Binder& binder, const CombineSpec& spec, std::vector<Stream> inputs);
Outputs bind_node(const Binder& binder, const RouteSpec& spec, Stream input);
Outputs bind_node(const Binder& binder, const CullSpec& spec, Stream input);

}  // namespace headrace
