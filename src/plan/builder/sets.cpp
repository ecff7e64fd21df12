// The operations that are made of unions and Aggregates: grouping sets, intersect and except.

#include <algorithm>

#include "plan/builder/group_builder.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

/// Appends a field to the rows.
Field add_field(const PlanBuilder& builder, Relation& rows, std::string name,
                const cxl::ExprPtr& value) {
  const Field& field = builder.new_column(std::move(name), value->type);
  builder.compute(rows, {assignment(field, value)});
  rows.schema.fields.push_back(field);
  return field;
}

/// Rows of one key are told apart by their side and, to count repeats, by a number on each side.
Relation compare_sides(const PlanBuilder& builder, std::vector<Relation> sides,
                       SetOperation operation) {
  for (std::int64_t side = 0; Relation& rows : sides)
    add_field(builder, rows, "$side", cxl::literal(Value(side++)));
  Relation both = builder.union_all(std::move(sides));
  std::vector<Field> keys = both.schema.fields;
  const Field side = keys.back();
  keys.pop_back();
  const std::vector<Field> fields = keys;
  if (operation.keeps_repeats) {
    keys.push_back(builder.new_column("$repeat", {Kind::Int}));
    WindowKeys over{column_ids(fields)};
    over.keys.push_back(side.id);
    builder.window(both, {&over, 1}, {{cxl::WindowFunction::RowNumber, {.result = keys.back()}}},
                   {});
  }
  const Field& first = builder.new_column("$first side", {Kind::Int, true});
  const Field& last = builder.new_column("$last side", {Kind::Int, true});
  const cxl::ExprPtr passes =
      operation.kind == SetOperation::Kind::Intersect
          ? cxl::apply(cxl::Op::Less, {cxl::column(first), cxl::column(last)})
          : cxl::apply(cxl::Op::Equal, {cxl::column(last), cxl::literal(Value(std::int64_t{0}))});
  Relation rows =
      builder.aggregate(std::move(both), without_repeated_ids(keys),
                        {.calls = {{cxl::AggregateFunction::Min, {cxl::column(side)}, first},
                                   {cxl::AggregateFunction::Max, {cxl::column(side)}, last}},
                         .after = {filter(passes)}});
  rows.schema.fields = fields;
  return rows;
}

}  // namespace

std::vector<Field> without_repeated_ids(std::vector<Field> fields) {
  ColumnSet seen;
  std::erase_if(fields, [&](const Field& field) {
    const bool is_repeat = seen.contains(field.id);
    seen.insert(field.id);
    return is_repeat;
  });
  return fields;
}

void PlanBuilder::align_by_name(std::span<Relation> inputs) const {
  Schema all;
  for (const Relation& input : inputs) {
    for (const Field& field : input.schema.fields) all.put(field);
  }
  for (Relation& input : inputs) {
    const Schema own{.fields = std::exchange(input.schema.fields, {})};
    for (const Field& field : all.fields) {
      if (const Field* found = own.find(field.name)) {
        input.schema.fields.push_back(*found);
      } else {
        add_field(*this, input, field.name, cxl::literal({}));
      }
    }
  }
}

Relation PlanBuilder::set_operation(std::vector<Relation> inputs, SetOperation operation) const {
  if (operation.kind == SetOperation::Kind::Union || inputs.size() == 1) {
    Relation rows = union_all(std::move(inputs));
    if (!operation.keeps_repeats) {
      distinct(rows, column_ids(without_repeated_ids(rows.schema.fields)));
    }
    return rows;
  }
  Relation rows = std::move(inputs.front());
  for (Relation& other : std::span(inputs).subspan(1))
    rows = compare_sides(*this, {std::move(rows), std::move(other)}, operation);
  return rows;
}

Relation PlanBuilder::grouping_sets(Relation input, std::span<const Field> keys,
                                    std::span<const std::uint64_t> sets,
                                    cxl::GroupProgram program) const {
  // What can fail a row is computed once, and not for each set.
  TotalsBuilder once(*this, std::move(program.before));
  for (cxl::AggregateCall& call : program.calls) {
    for (cxl::ExprPtr& arg : call.args) arg = cxl::column(once.argument(arg));
    if (call.filter) call.filter = cxl::column(once.argument(call.filter));
  }
  const FailureSite site = failure_site(input, "aggregate:" + name(), "aggregate_finalize");
  compute(input, std::move(once.arguments), site);

  std::vector<Relation> branches;
  for (const std::uint64_t left_out : sets) {
    const auto is_kept = [&](std::size_t key) {
      const std::size_t bit = keys.size() - 1 - key;
      return bit >= kMaxKeysOfSets || (left_out >> bit) % 2 == 0;
    };
    std::vector<Field> kept;
    for (std::size_t key = 0; key < keys.size(); ++key) {
      if (is_kept(key)) kept.push_back(keys[key]);
    }
    std::vector<cxl::AggregateCall> calls = program.calls;
    for (cxl::AggregateCall& call : calls)
      call.result = new_column(call.result.name, call.result.type);
    Relation& rows =
        branches.emplace_back(aggregate(input, without_repeated_ids(kept), {.calls = calls}));
    rows.schema = {};
    for (std::size_t key = 0; key < keys.size(); ++key) {
      if (is_kept(key)) {
        rows.schema.fields.push_back(keys[key]);
      } else {
        add_field(*this, rows, keys[key].name, cxl::literal({}));
      }
    }
    for (const cxl::AggregateCall& call : calls) rows.schema.fields.push_back(call.result);
    add_field(*this, rows, "$left out", cxl::literal(Value(static_cast<std::int64_t>(left_out))));
  }
  node().aggregate = {.why = "each grouping set is totalled on its own"};
  for (const Field& key : keys) node().aggregate->keys.push_back(key.name);
  return union_all(std::move(branches));
}

}  // namespace headrace
