#include "plan/builder/plan_builder.h"

#include <algorithm>
#include <map>

#include "plan/steps/compute.h"
#include "plan/steps/pass_through.h"
#include "plan/steps/read.h"

namespace headrace {

const Field& PlanBuilder::new_column(std::string name, Type type) const {
  return plan_.columns.add(std::move(name), type);
}

StepId PlanBuilder::add(Operation operation, std::vector<StepId> inputs, FailureSite site) const {
  if (site.route.empty() && !inputs.empty()) site.route = plan_.steps[inputs.back()].failure.route;
  plan_.steps.push_back({node_, std::move(inputs), std::move(operation), std::move(site)});
  return plan_.steps.size() - 1;
}

FailureSite PlanBuilder::failure_site(Relation& rows, std::string stage,
                                      std::string_view category) const {
  FailureSite site{.stage = std::move(stage), .category = category, .phase = take_phases(1)};
  if (const Field* origin = rows.schema.find_hidden(hidden_name::kOrigin)) site.origin = origin->id;
  if (!dead_letters()) return site;

  if (plan_.settings.errors.dead_letters.include_source_row) site.row = rows.schema.fields;
  for (const Field& field : rows.schema.hidden) {
    if (field.name.starts_with(hidden_name::kCorrelationPrefix))
      site.correlation_key.push_back(field);
  }
  if (const Field* route = rows.schema.find_hidden(hidden_name::kRoute))
    site.route_column = route->id;
  site.position = new_column("$position", {Kind::Int}).id;
  extend(rows, Number(*site.position));
  return site;
}

StepId PlanBuilder::read(Read files, FailureSite site) const {
  return add(std::make_shared<Read>(std::move(files)), {}, std::move(site));
}

void PlanBuilder::compute(Relation& rows, cxl::Statements statements, FailureSite site) const {
  if (statements.empty()) return;
  extend(rows, Compute(std::move(statements)), std::move(site));
}

void PlanBuilder::filter(Relation& rows, cxl::ExprPtr condition, FailureSite site) const {
  compute(rows, {headrace::filter(std::move(condition))}, std::move(site));
}

void PlanBuilder::project(Relation& rows, std::span<const Projection> outputs) const {
  std::vector<Field> fields;
  std::map<ColumnId, ColumnId> kept;
  cxl::Statements copies;
  for (const auto& [name, column] : outputs) {
    if (name == column.name) {
      kept[column.id] = fields.emplace_back(column).id;
    } else {
      kept.emplace(column.id, fields.emplace_back(new_column(name, column.type)).id);
      copies.push_back(assignment(fields.back(), cxl::column(column)));
    }
  }
  compute(rows, std::move(copies));
  rows.schema.fields = fields;

  std::vector<SortKey>& keys = rows.order.keys;
  const auto gone =
      std::ranges::find_if(keys, [&](const SortKey& key) { return !kept.contains(key.column); });
  if (gone == keys.begin() && !keys.empty()) {
    const std::string& key = plan_.columns[gone->column].name;
    rows.order =
        rows.order.dropped(loss("leaves out " + key, formatted("keep {} in `{}`", key, name())));
    return;
  }
  keys.erase(gone, keys.end());
  for (SortKey& key : keys) key.column = kept.at(key.column);
}

void PlanBuilder::distinct(Relation& rows, std::vector<ColumnId> keys, bool may_use_order) const {
  Distinct step(std::move(keys));
  step.grouped = may_use_order && holds_one_group(rows, step.keys, "`distinct`");
  extend(rows, std::move(step));
}

void PlanBuilder::sort(Relation& rows, std::vector<SortKey> keys) const {
  if (!is_already_sorted(rows, keys)) extend(rows, Sort(keys));
  rows.order = {.keys = std::move(keys)};
}

void PlanBuilder::limit(Relation& rows, std::uint64_t count, std::uint64_t skipped) const {
  skipped = std::min(skipped, Limit::kAllRows);
  extend(rows, Limit(std::min(count, Limit::kAllRows - skipped) + skipped, skipped));
}

}  // namespace headrace
