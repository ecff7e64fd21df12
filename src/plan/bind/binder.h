// Binding checks one of the author's nodes against its inputs, resolves its names and its CXL, and
// hands the result to the PlanBuilder. Each kind of node has a `bind_node` function.
#pragma once

#include "plan/builder/plan_builder.h"
#include "plan/graph.h"

namespace headrace {

/// The rows that leave a node.
struct Stream : Relation {
  /// The names that a Sink with `include_unmapped: false` keeps. Empty means all.
  std::vector<std::string> emitted;
};

/// A node's outputs by port. The main one has no name.
using Outputs = std::vector<std::pair<std::string, Stream>>;

/// The builder of one node's steps, which also resolves the names that its author wrote.
class Binder : public PlanBuilder {
 public:
  using Constants = std::vector<std::pair<std::string, Value>>;

  Binder(Plan& plan, const PlanOptions& options, const Constants& constants, NodeId node)
      : PlanBuilder(plan, options, node), constants_(constants) {}

  /// A scope for CXL over `row`.
  cxl::Scope scope(const Schema& row) const;

  /// Raises, with a suggestion, if there is no such field. `key` is the setting that named it.
  const Field& field(const Schema& schema, const Name& name, std::string_view key) const;
  /// Also refuses a repeated field.
  std::vector<Field> fields(const Schema& schema, std::span<const Name> names,
                            std::string_view key) const;
  /// The fields of `group_by`. Also refuses one that cannot be a key.
  std::vector<Field> group_keys(const Schema& schema, std::span<const Name> names) const;
  /// Also refuses a field that cannot be ordered, and, unless `may_drop`, `null_order: drop`.
  std::vector<SortKey> sort_keys(const Schema& schema, std::span<const SortField> fields,
                                 std::string_view key, bool may_drop = false) const;
  /// Sorts `rows` by fields of `names`, after dropping those with a null where a field says
  /// `null_order: drop`.
  void sort_by(Relation& rows, const Schema& names, std::span<const SortField> by,
               std::string_view key) const;

 private:
  const Constants& constants_;
};

Stream bind_node(const Binder& binder, const SourceSpec& spec);
Stream bind_node(const Binder& binder, const TransformSpec& spec, Stream rows);
Stream bind_node(const Binder& binder, const AggregateSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const ReshapeSpec& spec, Stream input);
Stream bind_node(const Binder& binder, const SortSpec& spec, Stream rows);
Stream bind_node(const Binder& binder, const LimitSpec& spec, Stream rows);
Stream bind_node(const Binder& binder, const FunctionSpec& spec, Stream rows);
Stream bind_node(const Binder& binder, const SinkSpec& written, Stream input);
Stream bind_node(const Binder& binder, const MergeSpec& spec, std::vector<Relation> inputs);
Stream bind_node(const Binder& binder, const CombineSpec& spec, std::vector<Relation> inputs);
Stream bind_node(const Binder& binder, const SqlSpec& spec, std::vector<Relation> inputs);
Outputs bind_node(const Binder& binder, const RouteSpec& spec, Stream input);
Outputs bind_node(const Binder& binder, const CullSpec& spec, Stream input);

}  // namespace headrace
