#include <algorithm>
#include <map>

#include "column/inferred_type.h"
#include "plan/builder/plan_builder.h"
#include "plan/steps/compute.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

/// Where the inputs took different branches of a Route, gives each row its own, for dead letters.
/// Returns whether they did.
bool carry_routes(const PlanBuilder& builder, std::span<Relation> inputs) {
  const auto route_of = [&](const Relation& input) {
    return builder.plan().steps[input.step].failure.route;
  };
  const auto has_column = [](const Relation& input) {
    return input.schema.find_hidden(hidden_name::kRoute) != nullptr;
  };
  const auto is_like_first = [&](const Relation& input) {
    return !has_column(input) && route_of(input) == route_of(inputs.front());
  };
  if (!builder.dead_letters() || std::ranges::all_of(inputs, is_like_first)) return false;
  for (Relation& input : inputs) {
    if (has_column(input)) continue;
    const Field& route = builder.new_column(std::string(hidden_name::kRoute), {Kind::String});
    builder.compute(input, {assignment(route, cxl::literal(Value(route_of(input))))});
    input.schema.hidden.push_back(route);
  }
  return true;
}

Order order_of_union(const PlanBuilder& builder, std::span<const Relation> inputs) {
  const auto sorted =
      std::ranges::find_if(inputs, [](const Relation& input) { return !input.order.keys.empty(); });
  return (sorted != inputs.end() ? *sorted : inputs.front())
      .order.mixed(
          builder.loss("puts its inputs one after the other, which is not one sorted stream",
                       builder.node().kind == NodeKind::Sql
                           ? "add an ORDER BY, or total each part first"
                           : "add a `sort` node after the Merge, or total each input before it"));
}

/// Inputs that were inferred alike keep that type, which no expression has.
std::optional<Type> shared_inferred_type(std::span<const Relation> inputs, const auto& find) {
  const Field* const first = find(inputs.front().schema);
  if (first == nullptr || !has_inferred_members(first->type)) return std::nullopt;
  const bool are_alike = std::ranges::all_of(inputs, [&](const Relation& input) {
    const Field* const field = find(input.schema);
    return field != nullptr && field->type.or_null() == first->type.or_null();
  });
  return are_alike ? std::optional(first->type) : std::nullopt;
}

}  // namespace

Relation PlanBuilder::union_all(std::vector<Relation> inputs) const {
  const bool mixes_routes = carry_routes(*this, inputs);
  Merge merge{.input_count = inputs.size()};
  std::vector<cxl::Statements> conversions(inputs.size());
  // A correlation key that no input has overwritten stays the same column as its field.
  std::map<std::vector<ColumnId>, ColumnId> merged;

  // Makes one column of those that `find` gives in each schema. An input without it gives null.
  const auto merge_column = [&](const std::string& name, const auto& find) -> Field {
    std::vector<cxl::ExprPtr> values;
    for (const Relation& input : inputs) {
      const Field* field = find(input.schema);
      values.push_back(field != nullptr ? cxl::column(*field) : cxl::literal(Value()));
    }
    Type type = values.front()->type;
    for (const cxl::ExprPtr& value : std::span(values).subspan(1))
      type = cxl::common_type(type, value->type);
    std::vector<ColumnId> from;
    for (const cxl::ExprPtr& value : values) {
      const cxl::ExprPtr alike = cxl::convert(value, type);
      if (alike->op == cxl::Op::Column) {
        from.push_back(value->column);
        continue;
      }
      const Field& converted = new_column(name, type);
      conversions[from.size()].push_back(assignment(converted, alike));
      from.push_back(converted.id);
    }
    if (const std::optional<Type> inferred = shared_inferred_type(inputs, find))
      type = inferred->with_nulls(type.nullable);
    const auto [known, is_new] = merged.try_emplace(from);
    if (is_new) known->second = merge.outputs.emplace_back(new_column(name, type).id, from).id;
    return {name, type, known->second};
  };

  Relation output{.order = order_of_union(*this, inputs)};
  for (const Field& field : inputs.front().schema.fields) {
    const std::size_t place = output.schema.fields.size();
    output.schema.fields.push_back(
        merge_column(field.name, [&](const Schema& each) { return &each.fields[place]; }));
  }
  for (const Relation& input : inputs) {
    for (const Field& field : input.schema.hidden) {
      if (output.schema.find_hidden(field.name) != nullptr) continue;
      output.schema.hidden.push_back(merge_column(
          field.name, [&](const Schema& each) { return each.find_hidden(field.name); }));
    }
  }

  std::vector<StepId> steps;
  for (Relation& input : inputs) {
    cxl::Statements& statements = conversions[steps.size()];
    FailureSite site;
    if (std::ranges::any_of(statements, [](const auto& each) { return cxl::can_fail(each); }))
      site = failure_site(input, "merge:" + name(), "type_coercion_failure");
    compute(input, std::move(statements), std::move(site));
    steps.push_back(input.step);
  }
  output.step = add(std::make_shared<Merge>(std::move(merge)), std::move(steps));
  if (mixes_routes) plan_.steps[output.step].failure.route.clear();
  return output;
}

}  // namespace headrace
