// The operations that take one input, and set operations.

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "base/strings.h"
#include "plan/sql/steps/step_builder.h"
#include "plan/sql/values/values.h"
#include "plan/steps/compute.h"
#include "plan/steps/pass_through.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

/// The columns that hold the domain's, in rows that have them.
std::vector<Field> domain_fields(const Built& built, const Built* domain) {
  std::vector<Field> fields;
  if (domain == nullptr) return fields;
  for (const ColumnId id : std::views::keys(domain->columns))
    fields.push_back(built.columns.at(id));
  return fields;
}

/// Gives the domain's columns, and then `columns`, the fields of `rows` in turn.
Built with_fields(Relation rows, const Built* domain, std::span<const Field> columns) {
  Built built{std::move(rows)};
  auto field = built.rows.schema.fields.begin();
  if (domain != nullptr) {
    for (const ColumnId id : std::views::keys(domain->columns)) built.columns[id] = *field++;
  }
  for (const Field& column : columns) built.columns[column.id] = *field++;
  return built;
}

std::vector<ColumnId> distinct_ids(std::vector<Field> fields) {
  return column_ids(without_repeated_ids(std::move(fields)));
}

bool is_count(const cxl::AggregateCall& call) {
  return call.function == cxl::AggregateFunction::Count ||
         call.function == cxl::AggregateFunction::CountDistinct;
}

}  // namespace

ColumnSet Built::ids() const {
  ColumnSet all;
  for (const ColumnId id : std::views::keys(columns)) all.insert(id);
  return all;
}

ExprPtr in_plan(const Built& built, const ExprPtr& expr) {
  return cxl::substitute(expr, [&](ColumnId id) -> ExprPtr {
    const auto found = built.columns.find(id);
    return found == built.columns.end() ? nullptr : cxl::column(found->second);
  });
}

Built StepBuilder::build(const TablePtr& table, const Built* domain) {
  constexpr std::size_t kMaxSteps = 10'000;
  if (builder_.plan().steps.size() - first_step_ > kMaxSteps)
    refuse_size(tables_.whole().part(0, 0), counted(kMaxSteps, "step") + " in its plan");
  if (table->outer.empty()) {
    domain = nullptr;
    if (const auto known = shared_.find(table); known != shared_.end()) return known->second;
  }
  Built built = std::visit(Overloaded{[&](const AnyOf<op::Filter, op::Join> auto& /*operation*/) {
                                        return filtered(table, {}, domain);
                                      },
                                      [&]<class Kind>(const Kind& operation)
                                        requires(!AnyOf<Kind, op::Filter, op::Join>)
                                      { return add(*table, operation, domain); }},
                                      table->operation);
  if (!table->name.empty()) built.name = table->name;
  if (domain == nullptr) shared_.emplace(table, built);
  return built;
}

Built StepBuilder::input_of(const Table& table, const Built* domain, std::size_t input) {
  return with_domain(build(table.inputs[input], domain), domain);
}

Built StepBuilder::add(const Table& /*table*/, const op::Scan& scan, const Built* /*domain*/) {
  return with_fields(inputs_[scan.input], nullptr, scan.columns);
}

Built StepBuilder::add(const Table& /*table*/, const op::Unit& /*unit*/, const Built* /*domain*/) {
  if (!unit_) unit_ = read_one_row(builder_);
  return {*unit_};
}

Built StepBuilder::add(const Table& table, const op::Assign& assign, const Built* domain) {
  Built built = input_of(table, domain);
  const auto values =
      std::ranges::to<std::vector>(std::views::transform(assign.values, &Assigned::value));
  const auto name_of = [](const Assigned& each) { return each.column.name; };
  const std::vector<Field> fields = columns_for(
      built, values, std::ranges::to<std::vector>(std::views::transform(assign.values, name_of)));
  if (assign.drops_others) {
    std::erase_if(built.columns, [&](const auto& each) {
      return domain == nullptr || !domain->columns.contains(each.first);
    });
    built.rows.schema.fields = without_repeated_ids(fields);
  }
  for (const auto& [assigned, field] : std::views::zip(assign.values, fields))
    built.columns[assigned.column.id] = field;
  return built;
}

Built StepBuilder::add(const Table& table, const op::Unnest& unnest, const Built* domain) {
  return unnested(input_of(table, domain), unnest);
}

Built StepBuilder::unnested(Built built, const op::Unnest& unnest) {
  const ExprPtr array = prepared(built, unnest.array.value);
  const Field& element = builder_.new_column(unnest.array.column.name, unnest.array.column.type);
  compute(built, {{.action = cxl::Statement::Action::Expand,
                   .expr = array,
                   .target = element.id,
                   .outer = unnest.is_outer,
                   .max_expansion = Limit::kAllRows}});
  built.columns[unnest.array.column.id] = element;
  built.rows.schema.fields.push_back(element);
  return built;
}

Built StepBuilder::add(const Table& table, const op::Group& group, const Built* domain) {
  Built built = input_of(table, domain);
  cxl::GroupProgram program;
  std::vector<Field> given =
      std::ranges::to<std::vector>(std::views::transform(group.keys, &Assigned::column));
  for (const cxl::AggregateCall& call : group.calls) {
    program.calls.push_back(prepared(built, call));
    given.push_back(call.result);
  }
  std::vector<Field> keys = columns_for(
      built, std::ranges::to<std::vector>(std::views::transform(group.keys, &Assigned::value)));
  // Before GCC 15.3, `insert_range` of an empty range moves each later element onto itself.
  const std::vector<Field> outer_keys = domain_fields(built, domain);
  keys.insert(keys.begin(), outer_keys.begin(), outer_keys.end());
  if (!group.sets.empty()) {
    given.push_back(group.set);
    built = with_fields(
        builder_.grouping_sets(std::move(built.rows), keys, group.sets, std::move(program)), domain,
        given);
    return domain != nullptr ? with_fields(with_empty_sets(built, group, *domain), domain, given)
                             : built;
  }
  Relation rows = builder_.aggregate(std::move(built.rows), without_repeated_ids(keys), program);
  for (const cxl::AggregateCall& call : program.calls) keys.push_back(call.result);
  rows.schema.fields = keys;
  built = with_fields(std::move(rows), domain, given);
  return domain != nullptr && group.keys.empty() ? with_empty_groups(built, group, *domain) : built;
}

/// A total without keys has a row also for an outer row that no row matches.
Built StepBuilder::with_empty_groups(const Built& groups, const op::Group& group,
                                     const Built& domain) {
  Built built = join(domain, groups, {.kind = JoinKind::Left}, {});
  for (const cxl::AggregateCall& call : group.calls) {
    if (!is_count(call)) continue;
    const ExprPtr count =
        cxl::apply(cxl::Op::Coalesce, {cxl::column(built.columns.at(call.result.id)), integer(0)});
    const Field& result = builder_.new_column(call.result.name, count->type);
    compute(built, {assignment(result, count)});
    built.columns[call.result.id] = result;
  }
  return built;
}

/// So has each grouping set without keys.
Relation StepBuilder::with_empty_sets(const Built& groups, const op::Group& group,
                                      const Built& domain) {
  const auto has_no_keys = [&](std::uint64_t left_out) {
    return std::cmp_equal(std::popcount(left_out), group.keys.size());
  };
  const auto keyless = std::ranges::find_if(group.sets, has_no_keys);
  if (keyless == group.sets.end()) return groups.rows;
  Built unmatched = join(domain, groups, {.kind = JoinKind::Anti}, {});
  std::vector<ExprPtr> values(group.keys.size(), cxl::literal({}));
  for (const cxl::AggregateCall& call : group.calls)
    values.push_back(is_count(call) ? integer(0) : cxl::literal({}));
  values.push_back(integer(static_cast<std::int64_t>(*keyless)));
  std::vector<Field> fields = domain_fields(unmatched, &domain);
  fields.append_range(columns_for(unmatched, values));
  unmatched.rows.schema = {.fields = fields};
  std::vector<Relation> parts = {groups.rows};
  parts.insert(parts.end(), static_cast<std::size_t>(std::ranges::count(group.sets, *keyless)),
               unmatched.rows);
  return builder_.union_all(std::move(parts));
}

Built StepBuilder::add(const Table& table, const op::Windows& windows, const Built* domain) {
  Built built = input_of(table, domain);
  std::vector<cxl::WindowCall> calls = windows.calls;
  for (cxl::WindowCall& lifted : calls) lifted.call = prepared(built, lifted.call);
  // Windows that compute the same key share its column, and so perhaps their sort.
  std::vector<std::pair<ExprPtr, ColumnId>> known;
  const auto column_of = [&](const ExprPtr& value) {
    const auto found = std::ranges::find_if(
        known, [&](const auto& each) { return cxl::same_expression(*each.first, *value); });
    return found != known.end()
               ? found->second
               : known.emplace_back(value, columns_for(built, {&value, 1}).front().id).second;
  };
  std::vector<WindowKeys> overs;
  for (const auto& [keys, order] : windows.windows) {
    WindowKeys& over = overs.emplace_back(column_ids(domain_fields(built, domain)));
    for (const ExprPtr& key : keys) over.keys.push_back(column_of(key));
    for (const auto& [value, descending, nulls_first] : order)
      over.order.push_back({column_of(value), descending, nulls_first});
  }
  const FailureSite site = next_site(built.rows);
  builder_.window(built.rows, overs, calls, site, {.keeps_sequence = false});
  for (const auto& [written, made] : std::views::zip(windows.calls, calls))
    built.columns[written.call.result.id] = made.call.result;
  return built;
}

Built StepBuilder::add(const Table& table, const op::Set& set, const Built* domain) {
  std::vector<Relation> inputs;
  for (const std::vector<Field>& columns : set.from) {
    Built built = input_of(table, domain, inputs.size());
    std::vector<Field> fields = domain_fields(built, domain);
    for (const Field& column : columns) fields.push_back(built.columns.at(column.id));
    built.rows.schema.fields = fields;
    built.rows.schema.erase_hidden(hidden_name::kExtras);
    inputs.push_back(std::move(built.rows));
  }
  return with_fields(builder_.set_operation(std::move(inputs), set.operation), domain, set.columns);
}

Built StepBuilder::add(const Table& table, const op::Distinct& distinct, const Built* domain) {
  Built built = input_of(table, domain);
  std::vector<Field> keys = columns_for(built, distinct.keys);
  keys.append_range(domain_fields(built, domain));
  builder_.distinct(built.rows, distinct_ids(std::move(keys)));
  return built;
}

Built StepBuilder::add(const Table& table, const op::Order& order, const Built* domain) {
  Built built = input_of(table, domain);
  const std::vector<Field> fields = columns_for(
      built,
      std::ranges::to<std::vector>(std::views::transform(order.keys, &cxl::OrderedBy::value)));
  std::vector<SortKey> keys;
  for (const auto& [field, key] : std::views::zip(fields, order.keys)) {
    if (!std::ranges::contains(keys, field.id, &SortKey::column))
      keys.push_back({field.id, key.descending, key.nulls_first});
  }
  builder_.sort(built.rows, std::move(keys));
  return built;
}

Built StepBuilder::add(const Table& table, const op::Slice& slice, const Built* domain) {
  Built built = input_of(table, domain);
  const std::uint64_t count = slice.count.value_or(Limit::kAllRows);
  if (domain == nullptr) {
    builder_.limit(built.rows, count, slice.offset);
    return built;
  }
  const Field& number = builder_.new_column("$row number", {Kind::Int});
  const WindowKeys over{distinct_ids(domain_fields(built, domain))};
  builder_.window(built.rows, {&over, 1}, {{cxl::WindowFunction::RowNumber, {.result = number}}},
                  {});
  const auto bound = [&](cxl::Op op, std::uint64_t rows) {
    return headrace::filter(
        cxl::apply(op, {cxl::column(number),
                        integer(static_cast<std::int64_t>(std::min(rows, Limit::kAllRows)))}));
  };
  compute(built, {bound(cxl::Op::Greater, slice.offset),
                  bound(cxl::Op::LessOrEqual, slice.offset + count)});
  return built;
}

ExprPtr StepBuilder::prepared(Built& built, const ExprPtr& expr) {
  add_subqueries(built, *expr);
  return in_plan(built, expr);
}

cxl::AggregateCall StepBuilder::prepared(Built& built, cxl::AggregateCall call) {
  for (ExprPtr& arg : call.args) arg = prepared(built, arg);
  if (call.filter) call.filter = prepared(built, call.filter);
  for (cxl::OrderedBy& key : call.order) key.value = prepared(built, key.value);
  call.result = builder_.new_column(call.result.name, call.result.type);
  return call;
}

std::vector<Field> StepBuilder::columns_for(Built& built, std::span<const ExprPtr> values,
                                            std::span<const std::string> names) {
  for (const ExprPtr& value : values) add_subqueries(built, *value);
  std::vector<Field> fields;
  cxl::Statements statements;
  for (const ExprPtr& value : values) {
    if (value->op == cxl::Op::Column) {
      fields.push_back(built.columns.at(value->column));
      continue;
    }
    const std::string name =
        names.empty() ? cxl::to_text(*value, tables_.catalog()) : names[fields.size()];
    statements.push_back(assignment(fields.emplace_back(builder_.new_column(name, value->type)),
                                    in_plan(built, value)));
    statements.back().field = name;
  }
  compute(built, std::move(statements));
  return fields;
}

void StepBuilder::compute(Built& built, cxl::Statements statements) {
  const bool can_fail = std::ranges::any_of(
      statements, [](const cxl::Statement& each) { return cxl::can_fail(each); });
  FailureSite site = can_fail ? next_site(built.rows) : FailureSite{};
  builder_.compute(built.rows, std::move(statements), std::move(site));
}

FailureSite StepBuilder::next_site(Relation& rows) {
  return builder_.failure_site(rows, "sql:" + builder_.name(), "type_coercion_failure");
}

}  // namespace headrace::sql
