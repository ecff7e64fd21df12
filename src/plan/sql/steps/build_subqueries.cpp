// Subqueries, as joins.

#include <algorithm>
#include <ranges>

#include "plan/sql/steps/step_builder.h"
#include "plan/sql/values/values.h"
#include "plan/steps/compute.h"

namespace headrace::sql {
namespace {

/// For each outer row.
bool has_at_most_one_row(const Table& table) {
  if (const op::Group* group = table.as<op::Group>())
    return group->keys.empty() && group->sets.empty();
  if (const op::Slice* slice = table.as<op::Slice>();
      slice != nullptr && slice->count && *slice->count <= 1)
    return true;
  if (table.inputs.size() != 1 || table.as<op::Unnest>() != nullptr)
    return table.as<op::Unit>() != nullptr;
  return has_at_most_one_row(*table.inputs[0]);
}

/// Without the last operations, if they cannot change whether there is a row.
TablePtr without_closing(TablePtr table) {
  const auto keeps_a_row = [](const op::Slice* slice) {
    return slice != nullptr && slice->offset == 0 && slice->count > 0U;
  };
  while (table->as<op::Assign>() != nullptr || table->as<op::Order>() != nullptr ||
         table->as<op::Distinct>() != nullptr || keeps_a_row(table->as<op::Slice>())) {
    table = table->inputs[0];
  }
  return table;
}

}  // namespace

void StepBuilder::filter(Built& built, const Conditions& conditions) {
  cxl::Statements plain;
  for (const ExprPtr& condition : conditions) {
    if (!tables_.has_subquery(*condition))
      plain.push_back(headrace::filter(in_plan(built, condition)));
  }
  compute(built, std::move(plain));
  for (const ExprPtr& condition : conditions) {
    if (!tables_.has_subquery(*condition)) continue;
    const bool negates = condition->op == cxl::Op::Not;
    const cxl::Expr& tested = negates ? *condition->args[0] : *condition;
    const Subquery* const subquery =
        tested.op == cxl::Op::Column ? tables_.subquery(tested.column) : nullptr;
    if (subquery != nullptr && !subquery->value) {
      test_rows(built, *subquery, negates ? JoinKind::Anti : JoinKind::Semi);
    } else {
      const ExprPtr test = prepared(built, condition);
      compute(built, {headrace::filter(test)});
    }
  }
}

void StepBuilder::add_subqueries(Built& built, const cxl::Expr& expr) {
  for (const ColumnId id : cxl::columns_read(expr)) {
    const Subquery* const subquery = tables_.subquery(id);
    if (subquery == nullptr || built.columns.contains(id)) continue;
    if (subquery->value) {
      add_value(built, id, *subquery);
      continue;
    }
    const ExprPtr has_rows = test_rows(built, *subquery, JoinKind::Left);
    const Field& result = builder_.new_column(tables_.catalog()[id].name, has_rows->type);
    compute(built, {assignment(result, has_rows)});
    built.columns[id] = result;
  }
}

void StepBuilder::add_value(Built& built, ColumnId result, const Subquery& subquery) {
  const Table& table = *subquery.table;
  const std::optional<Built> domain =
      table.outer.empty() ? std::nullopt : std::optional(domain_of(built, table.outer));
  Built inner = build(subquery.table, domain ? &*domain : nullptr);
  inner.columns[result] = inner.columns.at(subquery.value->id);
  std::erase_if(inner.columns, [&](const auto& each) {
    return each.first != result && !table.outer.contains(each.first);
  });
  inner.rows.schema.fields = {};
  using enum MatchRules::Match;
  const MatchRules rules{
      .match = has_at_most_one_row(table) ? All : One, .is_subquery = true, .span = subquery.span};
  built = join(std::move(built), std::move(inner), {.kind = JoinKind::Left, .rules = rules}, {});
}

ExprPtr StepBuilder::test_rows(Built& built, const Subquery& subquery, JoinKind kind) {
  const TablePtr table = without_closing(subquery.table);
  Conditions pulled;
  Built inner;
  if (const TablePtr plain = without_correlation(table, pulled)) {
    inner = build(plain);
    if (pulled.empty()) builder_.limit(inner.rows, 1);
  } else {
    pulled.clear();
    const Built domain = domain_of(built, table->outer);
    inner = build(table, &domain);
  }
  ColumnSet read = table->outer;
  for (const ExprPtr& condition : pulled) read.insert(cxl::columns_read(*condition));
  std::erase_if(inner.columns, [&](const auto& each) { return !read.contains(each.first); });
  inner.rows.schema.fields = {};
  const Field& mark = builder_.new_column("$has a row", {Kind::Bool});
  if (kind == JoinKind::Left) {
    compute(inner, {assignment(mark, truth(true))});
    inner.columns[mark.id] = mark;
  }
  const Built joined = join(
      built, std::move(inner),
      {.kind = kind, .rules = {.match = MatchRules::Match::First, .span = subquery.span}}, pulled);
  built.rows = joined.rows;
  return kind == JoinKind::Left ? negated(is_null(cxl::column(joined.columns.at(mark.id))))
                                : nullptr;
}

Built StepBuilder::domain_of(const Built& built, const ColumnSet& read) {
  Built domain{built.rows, {}, "outer"};
  for (const ColumnId id : read) domain.columns[id] = built.columns.at(id);
  const std::vector<Field> fields =
      without_repeated_ids(std::ranges::to<std::vector>(std::views::values(domain.columns)));
  domain.rows.schema.fields = fields;
  builder_.distinct(domain.rows, column_ids(fields));
  return domain;
}

TablePtr StepBuilder::without_correlation(const TablePtr& table, Conditions& pulled) const {
  if (table->outer.empty()) return table;
  const op::Join* const join = table->as<op::Join>();
  const op::Filter* const filter = table->as<op::Filter>();
  const op::Assign* const assign = table->as<op::Assign>();
  const bool is_inner = join != nullptr && join->kind == JoinKind::Inner && !join->closest;
  if (!is_inner && filter == nullptr && assign == nullptr) return nullptr;
  std::vector<TablePtr> inputs;
  ColumnSet own;
  for (const TablePtr& input : table->inputs) {
    if (!inputs.emplace_back(without_correlation(input, pulled))) return nullptr;
    own.insert(inputs.back()->columns);
  }
  if (assign != nullptr) {
    // The conditions above may need the columns that it drops.
    TablePtr kept = tables_.make(op::Assign{assign->values}, std::move(inputs), table->name);
    return kept->outer.empty() ? kept : nullptr;
  }
  Conditions local = {truth(true)};
  for (const ExprPtr& condition : conjuncts_of(is_inner ? join->condition : filter->condition)) {
    const bool is_local = own.covers(tables_.reads(*condition));
    if (!is_local && tables_.has_subquery(*condition)) return nullptr;
    (is_local ? local : pulled).push_back(condition);
  }
  const ExprPtr rest = chain(cxl::Op::And, local);
  return tables_.make(is_inner ? Table::Operation(op::Join{.condition = rest, .span = join->span})
                               : op::Filter{rest},
                      std::move(inputs));
}

}  // namespace headrace::sql
