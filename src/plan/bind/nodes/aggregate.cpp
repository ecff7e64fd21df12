// An Aggregate node becomes three steps: what is computed for each row, the totals, and what is
// computed for each group.
#include "plan/steps/aggregate.h"

#include <algorithm>

#include "plan/bind/binder.h"
#include "plan/builder/aggregate_method.h"
#include "plan/builder/totals.h"

namespace headrace {
namespace {

constexpr std::string_view kAggregateCategory = "aggregate_finalize";

std::vector<Field> group_keys(const Binder& binder, const AggregateSpec& spec, const Schema& row) {
  const std::vector<Field> keys = binder.fields(row, spec.group_by, "group_by");
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Kind kind = keys[i].type.kind;
    if (kind != Kind::Array && kind != Kind::Map) continue;
    Diagnostic::error("E200",
                      formatted("`group_by` of `{}` names `{}`, but {} values cannot be keys",
                                binder.name(), keys[i].name, kind_name(kind)))
        .at(spec.group_by[i].span)
        .help("make a key from it in a Transform, such as with `join`, or use `emit each`")
        .raise();
  }
  return keys;
}

/// Gives each group its first row's value of the column, under the same id.
void carry(const Binder& binder, const Field& field, Aggregate& aggregate) {
  aggregate.totals.push_back({cxl::AggregateFunction::First, {field}, field, state_column(binder)});
}

/// The fields of the correlation key if the group keys cover them all, and otherwise none.
std::vector<Field> covered_correlation_key(const Schema& row, std::span<const Field> keys) {
  constexpr std::string_view kPrefix = hidden_name::kCorrelationPrefix;
  std::vector<Field> covered;
  for (const Field& field : row.hidden) {
    if (!field.name.starts_with(kPrefix)) continue;
    const auto covers = [&](const Field& key) {
      return key.id == field.id || key.name == std::string_view(field.name).substr(kPrefix.size());
    };
    if (std::ranges::none_of(keys, covers)) return {};
    covered.push_back(field);
  }
  return covered;
}

std::unique_ptr<Aggregate> make_step(const Binder& binder, const AggregateSpec& spec,
                                     const Stream& input, const Schema& groups,
                                     cxl::GroupProgram& program) {
  auto aggregate = std::make_unique<Aggregate>();
  choose_method(binder, spec, input, groups.fields, *aggregate);
  aggregate->partial_totals = binder.options().rewrite;
  aggregate->position = binder.new_column("$position", {Kind::Int});
  aggregate->first_position_state = state_column(binder);
  aggregate->fault = binder.new_column("$fault", {Kind::Int}).id;

  for (const cxl::AggregateCall& call : program.calls) {
    aggregate->totals.push_back(make_total(binder, call, program.before));
  }
  for (const Field& field : groups.hidden) {
    if (!std::ranges::contains(groups.fields, field.id, &Field::id))
      carry(binder, field, *aggregate);
  }
  // A table shows whichever of 1 and 1.0 reached it first, and a stream the one in the first row.
  for (const Field& key : groups.fields) {
    if (key.type.kind == Kind::Any && aggregate->method == Aggregate::Method::Hash) {
      carry(binder, key, *aggregate);
    }
  }
  return aggregate;
}

/// A failed group is shown by its key.
FailureSite group_site(const Binder& binder, const Schema& groups, const Aggregate& aggregate,
                       int phase) {
  FailureSite site{
      .stage = "aggregate:" + binder.name(), .category = kAggregateCategory, .phase = phase};
  if (!binder.dead_letters()) {
    site.row = aggregate.keys;
    return site;
  }
  if (binder.plan().settings.errors.dead_letters.include_source_row) site.row = groups.fields;
  site.correlation_key = groups.hidden;
  return site;
}

/// Whether `emitted` is `emit key = key`, which changes nothing.
bool repeats_key(const cxl::Emitted& emitted, const Schema& groups, const cxl::Statements& after) {
  const Field* const key = groups.find(emitted.field.name);
  const auto statement = std::ranges::find(after, emitted.field.id, &cxl::Statement::target);
  return key != nullptr && statement != after.end() && statement->expr->op == cxl::Op::Column &&
         statement->expr->column == key->id;
}

}  // namespace

Stream bind_node(const Binder& binder, const AggregateSpec& spec, Stream input) {
  Schema groups{.fields = group_keys(binder, spec, input.schema)};
  groups.hidden = covered_correlation_key(input.schema, groups.fields);
  cxl::GroupProgram program =
      cxl::check_group_program(spec.cxl, binder.scope(input.schema), groups.fields);
  std::unique_ptr<Aggregate> aggregate = make_step(binder, spec, input, groups, program);

  Stream output{.schema = groups, .order = order_after(binder, input.order, *aggregate)};
  for (const cxl::Emitted& emitted : program.emitted) {
    if (repeats_key(emitted, groups, program.after)) continue;
    const std::string& name = emitted.field.name;
    if (groups.find(name) != nullptr) {
      output.order = output.order.dropped(
          binder.loss("writes " + name, "emit the new value under another name", emitted.span));
    }
    output.schema.put(emitted.field);
  }

  FailureSite total_site = group_site(binder, groups, *aggregate, 1);
  FailureSite after_site = group_site(binder, groups, *aggregate, 2);
  if (!program.before.empty()) {
    FailureSite site = binder.failure_site(input, total_site.stage, kAggregateCategory);
    input.step = binder.compute(input.step, std::move(program.before), std::move(site));
  }
  output.step = binder.add(std::move(aggregate), {input.step}, std::move(total_site));
  output.step = binder.compute(output.step, std::move(program.after), std::move(after_site));
  return output;
}

}  // namespace headrace
