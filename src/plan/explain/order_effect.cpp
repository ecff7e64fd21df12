#include "plan/explain/facts.h"

#include <algorithm>

#include "plan/steps/read.h"

namespace headrace {
namespace {

using enum OrderEffect::Kind;

OrderEffect effect_of_source(const Plan& plan, NodeId id) {
  const PlannedNode& node = plan.nodes[id];
  if (node.order.keys.empty()) return {None, "declares no `sort_order`"};
  const Read& read = *std::ranges::find(plan.steps, id, &Step::node)->as<Read>();
  const bool has_key = std::ranges::any_of(node.ports.front().schema.hidden, [](const Field& each) {
    return each.name.starts_with(hidden_name::kCorrelationPrefix);
  });
  if (!has_key) {
    return {Adds, node.order.per_file
                      ? "declares an order that holds, and is verified, in each file"
                      : "declares an order, which the read verifies"};
  }
  return {.kind = Adds,
          .why = node.order.keys == read.declared_order
                     ? "declares an order that starts with its correlation key, so that one stands"
                     : "sorts its rows by the correlation key, ahead of any declared order",
          .joins_files = read.file_count > 1};
}

std::string why_kept(const PlannedNode& node) {
  if (node.kind == NodeKind::Transform)
    return "writes no field of the order, and has no `distinct`";
  if (node.kind == NodeKind::Function) return "declares that it writes no field of the order";
  if (node.kind == NodeKind::Route)
    return "sends rows down each branch in the sequence they came in";
  if (node.kind == NodeKind::Composition) return "has no node in its body that drops the order";
  if (node.aggregate) return "streams, so its groups leave in the order of their keys";
  return "takes rows in the sequence they came in";
}

OrderEffect effect_on_input(const Plan& plan, const PlannedNode& node) {
  const std::optional<OrderLoss>& lost = node.order.lost;
  if (node.order.keys.empty()) {
    if (!lost) return {None, "gets no order"};
    if (lost->node == node.name && node.kind == NodeKind::Combine)
      return {Drops, lost->why + ", and no join method defines an order", lost->fix};
    if (lost->node == node.name) return {Drops, lost->why, lost->fix};
    if (!lost->node.starts_with(node.name + '.'))
      return {None, formatted("gets no order, as `{}` dropped it", lost->node)};
    return {Drops, formatted("calls `{}`, which {}", lost->node, lost->why), lost->fix};
  }
  const bool came_in = std::ranges::any_of(node.inputs, [&](NodeId input) {
    const std::vector<SortKey>& before = plan.nodes[input].order.keys;
    return std::ranges::mismatch(node.order.keys, before).in1 == node.order.keys.end();
  });
  if (came_in && node.kind != NodeKind::Sort) return {Keeps, why_kept(node)};
  return {Adds, "sorts its rows by " + describe_order(node.order.keys, plan.columns)};
}

}  // namespace

OrderEffect order_effect(const Plan& plan, NodeId id) {
  const PlannedNode& node = plan.nodes[id];
  if (node.kind == NodeKind::Source) return effect_of_source(plan, id);
  OrderEffect effect = effect_on_input(plan, node);
  effect.joins_files = !node.order.per_file && !node.aggregate &&
                       std::ranges::any_of(node.inputs, [&](NodeId input) {
                         return plan.nodes[input].order.per_file;
                       });
  return effect;
}

}  // namespace headrace
