// Joins, and the conditions that belong to them. A FROM with commas says nothing of how its tables
// are tied, so they are joined in their written sequence, except that each waits for a condition
// that ties it to those before it. What is cheapest is left to the rewrites.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <ranges>

#include "column/calendar.h"
#include "cxl/function.h"
#include "cxl/functions/overload.h"
#include "cxl/operators.h"
#include "plan/sql/steps/step_builder.h"
#include "plan/sql/values/values.h"
#include "plan/steps/compute.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

using cxl::Op;

bool is_call_of(const cxl::Expr& expr, std::string_view name) {
  return expr.op == Op::Call && expr.function->name == name;
}

bool is_ordering(const cxl::Expr& test) {
  return cxl::is_comparison(test.op) && !cxl::is_equality(test.op);
}

bool is_lateral(const Table& join) {
  return join.inputs[1]->outer.overlaps(join.inputs[0]->columns);
}

/// Lists the tables that inner joins combine, and the conditions on them.
void flatten(const TablePtr& table, std::vector<TablePtr>& tables,
             std::vector<ExprPtr>& conditions) {
  const op::Join* const join = table->as<op::Join>();
  if (const op::Filter* filter = table->as<op::Filter>()) {
    flatten(table->inputs[0], tables, conditions);
    conditions.append_range(conjuncts_of(filter->condition));
  } else if (join != nullptr && join->kind == JoinKind::Inner && !join->closest &&
             !is_lateral(*table)) {
    for (const TablePtr& input : table->inputs) flatten(input, tables, conditions);
    conditions.append_range(conjuncts_of(join->condition));
  } else {
    tables.push_back(table);
  }
}

/// Removes and returns the conditions that pass the test.
std::vector<ExprPtr> take_if(std::vector<ExprPtr>& conditions, const auto& test) {
  const auto rest = std::ranges::stable_partition(conditions, test);
  std::vector<ExprPtr> taken(conditions.begin(), rest.begin());
  conditions.erase(conditions.begin(), rest.begin());
  return taken;
}

/// Whether one operand reads only from the first columns, and the other only from the second.
bool ties(const cxl::Expr& test, const ColumnSet& first, const ColumnSet& second) {
  if (test.args.size() != 2) return false;
  const ColumnSet a = cxl::columns_read(*test.args[0]);
  const ColumnSet b = cxl::columns_read(*test.args[1]);
  return !a.empty() && !b.empty() &&
         ((first.covers(a) && second.covers(b)) || (first.covers(b) && second.covers(a)));
}

/// What `(a AND x) OR (b AND y)` says of the table that has `a` and `b`. Null if nothing.
ExprPtr implied_for(const ExprPtr& condition, const ColumnSet& columns) {
  std::vector<ExprPtr> arms = disjuncts_of(condition);
  if (arms.size() == 1) return nullptr;
  for (ExprPtr& arm : arms) {
    std::vector<ExprPtr> own = cxl::conjuncts(arm);
    std::erase_if(own, [&](const ExprPtr& part) {
      return cxl::can_fail(*part) || !columns.covers(cxl::columns_read(*part));
    });
    if (own.empty()) return nullptr;
    arm = chain(Op::And, own);
  }
  return chain(Op::Or, arms);
}

Value some_value(Kind kind) {
  switch (kind) {
    case Kind::Bool: return Value(false);
    case Kind::Float: return Value(0.0);
    case Kind::Decimal: return Value(Decimal(0, 0));
    case Kind::Date: return Value(Date{0});
    case Kind::DateTime: return Value(DateTime(0, 0));
    case Kind::Uuid: return {kind, std::string(kUuidBytes, '\0')};
    case Kind::Binary:
    case Kind::String: return {kind, std::string_view()};
    default: return {kind, std::int64_t{0}};
  }
}

/// Keys that match where the two are equal or both null. A null key itself matches nothing.
void add_null_safe_keys(ExprPtr a, ExprPtr b, std::vector<ExprPtr>& tests) {
  if (a->type.kind == Kind::Null && b->type.kind == Kind::Null) return;
  const bool are_nullable = cxl::may_be_null(a->type) && cxl::may_be_null(b->type);
  const ExprPtr both_or_neither = cxl::apply(Op::Equal, {is_null(a), is_null(b)});
  for (ExprPtr* side : {&a, &b}) {
    if ((*side)->type.kind == Kind::Array || (*side)->type.kind == Kind::Map)
      *side = function("to_json", {*side});
    const Kind kind = (*side)->type.kind;
    if (are_nullable)
      *side = cxl::apply(
          Op::Coalesce,
          {*side,
           cxl::literal(some_value(kind == Kind::Any || kind == Kind::Null ? Kind::Int : kind))});
  }
  tests.push_back(cxl::apply(Op::Equal, {a, b}));
  if (are_nullable) tests.push_back(both_or_neither);
}

/// An int that orders floats as SQL does: both zeros are equal, and NaN is above all numbers.
std::int64_t float_rank(double number) {
  if (__builtin_isnan(number) != 0) return std::numeric_limits<std::int64_t>::max();
  const auto size = std::bit_cast<std::int64_t>(std::fabs(number));
  return number < 0 ? -size : size;
}

/// A comparison that an index can answer. An index of floats would leave NaN out.
ExprPtr as_range_test(Op op, std::vector<ExprPtr> sides, const Span& span) {
  for (ExprPtr& side : sides) {
    if (side->type.kind != Kind::Float) continue;
    const Type type{Kind::Int, true};
    const auto rank = std::make_shared<const cxl::BoundFunction>(
        "float_rank", type, false, cxl::each_row<float_rank>().kernel);
    side = std::make_shared<const cxl::Expr>(cxl::Expr{
        .op = Op::Call, .type = type, .args = {side}, .span = side->span, .function = rank});
  }
  return cxl::apply(op, std::move(sides), span);
}

/// In a join's condition, `==` between the two sides means SQL's `=`.
void add_join_test(const ExprPtr& test, const ColumnSet& left, const ColumnSet& right,
                   std::vector<ExprPtr>& tests) {
  const bool is_scalar = !test->args.empty() && test->args[0]->type.kind != Kind::Array &&
                         test->args[0]->type.kind != Kind::Map;
  if (ties(*test, left, right)) {
    if (is_call_of(*test, "equals") && is_scalar)
      return tests.push_back(cxl::apply(Op::Equal, test->args, test->span));
    if (test->op == Op::Equal) return add_null_safe_keys(test->args[0], test->args[1], tests);
  }
  if (test->op == Op::Not && is_ordering(*test->args[0]) && ties(*test->args[0], left, right))
    return tests.push_back(
        as_range_test(cxl::opposite(test->args[0]->op), test->args[0]->args, test->span));
  const bool orders_floats = is_ordering(*test) && is_call_of(*test->args[0], "compare") &&
                             test->args[0]->args[0]->type.kind == Kind::Float &&
                             ties(*test->args[0], left, right);
  tests.push_back(orders_floats ? as_range_test(test->op, test->args[0]->args, test->span) : test);
}

}  // namespace

Built StepBuilder::filtered(const TablePtr& table, Conditions later, const Built* domain) {
  std::vector<TablePtr> tables;
  Conditions conditions;
  flatten(table, tables, conditions);
  conditions.append_range(later);
  // A correlated subquery costs by the rows that it is asked for, which joins mostly make fewer.
  const auto waits = [&](const ExprPtr& condition) {
    return tables.size() > 1 &&
           std::ranges::any_of(cxl::columns_read(*condition), [&](ColumnId id) {
             const Subquery* const subquery = tables_.subquery(id);
             return subquery != nullptr && !subquery->table->outer.empty() &&
                    (!subquery->is_list || condition->op != Op::Column);
           });
  };
  const Conditions last = take_if(conditions, waits);
  std::vector<Built> parts;
  for (const TablePtr& each : tables) {
    Conditions own = take_if(conditions, [&](const ExprPtr& condition) {
      return each->columns.covers(tables_.reads(*condition));
    });
    for (const ExprPtr& condition : conditions) {
      if (ExprPtr implied = implied_for(condition, each->columns))
        own.push_back(std::move(implied));
    }
    parts.push_back(filtered_part(each, std::move(own), domain));
  }
  const auto is_correlated = [](const TablePtr& each) { return !each->outer.empty(); };
  if (domain != nullptr && std::ranges::none_of(tables, is_correlated))
    parts.insert(parts.begin() + 1, *domain);
  Built built = joined_parts(std::move(parts), conditions);
  conditions.append_range(last);
  filter(built, conditions);
  return built;
}

/// The conditions read only the table's own columns.
Built StepBuilder::filtered_part(const TablePtr& table, Conditions conditions,
                                 const Built* domain) {
  if (table->outer.empty()) domain = nullptr;
  const op::Join* const join = table->as<op::Join>();
  const op::Unnest* const unnest = table->as<op::Unnest>();
  const auto on_first_input = [&] {
    return take_if(conditions, [&](const ExprPtr& condition) {
      return table->inputs[0]->columns.covers(tables_.reads(*condition));
    });
  };
  Built built;
  if (join != nullptr) {
    built = written_join(*table, join->kind == JoinKind::Full ? Conditions() : on_first_input(),
                         domain);
  } else if (unnest != nullptr) {
    built = unnested(filtered(table->inputs[0], on_first_input(), domain), *unnest);
  } else {
    built = build(table, domain);
  }
  filter(built, conditions);
  return built;
}

Built StepBuilder::joined_parts(std::vector<Built> parts, Conditions& conditions) {
  Built built = std::move(parts.front());
  parts.erase(parts.begin());
  while (!parts.empty()) {
    const ColumnSet joined = built.ids();
    const auto is_ready = [&](const ExprPtr& condition, const ColumnSet& columns) {
      ColumnSet both = joined;
      both.insert(columns);
      return both.covers(cxl::columns_read(*condition));
    };
    // An equality ties best, and any other condition better than none.
    const auto strength = [&](const Built& part) {
      const ColumnSet columns = part.ids();
      int best = joined.overlaps(columns) ? 2 : 0;
      for (const ExprPtr& condition : conditions) {
        if (!is_ready(condition, columns)) continue;
        const bool is_equality = condition->op == Op::Equal || is_call_of(*condition, "equals");
        best = std::max(best, is_equality && ties(*condition, joined, columns) ? 2 : 1);
      }
      return best;
    };
    const auto next = std::ranges::max_element(parts, {}, strength);
    const ColumnSet columns = next->ids();
    built = join(std::move(built), std::move(*next), {},
                 take_if(conditions, [&](const ExprPtr& each) { return is_ready(each, columns); }));
    parts.erase(next);
  }
  return built;
}

Built StepBuilder::written_join(const Table& table, Conditions on_left, const Built* domain) {
  const op::Join& written = *table.as<op::Join>();
  Built left = filtered(table.inputs[0], std::move(on_left), domain);
  std::optional<Built> own_domain;
  if (is_lateral(table)) own_domain = domain_of(left, table.inputs[1]->outer);
  Conditions conditions = conjuncts_of(written.condition);
  Built right = build(table.inputs[1], own_domain ? &*own_domain : domain);
  if (written.kind == JoinKind::Full) {
    right = with_domain(std::move(right), domain);
  } else {
    filter(right, take_if(conditions, [&](const ExprPtr& each) {
             return table.inputs[1]->columns.covers(tables_.reads(*each));
           }));
  }

  Conditions afterwards;
  if (written.kind == JoinKind::Inner && !written.closest)
    afterwards =
        take_if(conditions, [&](const ExprPtr& each) { return tables_.has_subquery(*each); });
  for (const ExprPtr& condition : conditions) {
    for (const ColumnId id : cxl::columns_read(*condition)) {
      const Subquery* const subquery = tables_.subquery(id);
      if (subquery == nullptr) continue;
      Built& side = left.ids().covers(subquery->table->outer) ? left : right;
      if (!side.ids().covers(subquery->table->outer))
        refuse(subquery->span, "a subquery that reads both sides of an outer, semi or anti join",
               "test it in WHERE");
      add_subqueries(side, *cxl::column(tables_.catalog()[id]));
    }
  }
  Built built =
      join(std::move(left), std::move(right),
           {.kind = written.kind, .rules = {.match = MatchRules::Match::All, .span = written.span}},
           conditions, written.closest);
  filter(built, afterwards);
  return built;
}

Built StepBuilder::with_domain(Built built, const Built* domain) {
  if (domain == nullptr || built.ids().covers(domain->ids())) return built;
  return join(*domain, std::move(built), {}, {});
}

Built StepBuilder::join(Built left, Built right, JoinRequest request, const Conditions& conditions,
                        const ExprPtr& closest) {
  const std::vector<Field> shown = right.rows.schema.fields;
  const std::vector<Field> taken =
      without_repeated_ids(std::ranges::to<std::vector>(std::views::values(right.columns)));
  right.rows.schema.fields = taken;
  request.may_test_all_pairs = true;
  if (closest) request.rules.match = MatchRules::Match::First;
  const JoinKind kind = request.kind;
  JoinBuilder builder(builder_, std::array{left.name, right.name}, {left.rows, right.rows},
                      std::move(request));
  const FieldList& outputs = builder.columns()[1].second.fields;
  std::map<ColumnId, Field> renamed;
  for (const auto& [input, output] : std::views::zip(taken, outputs))
    renamed[input.id] = builder_.plan().columns[output.id];

  Built built{.columns = left.columns};
  std::vector<ExprPtr> tests;
  std::vector<std::pair<ColumnId, Field>> shared;
  for (const auto& [id, field] : right.columns) {
    if (!built.columns.emplace(id, renamed.at(field.id)).second)
      shared.emplace_back(id, renamed.at(field.id));
  }
  for (const auto& [id, field] : shared)
    add_null_safe_keys(cxl::column(left.columns.at(id)), cxl::column(field), tests);
  std::vector<ExprPtr> written;
  for (const ExprPtr& condition : conditions)
    add_join_test(condition, left.ids(), right.ids(), written);
  if (closest) {
    written.push_back(as_range_test(closest->op, closest->args, closest->span));
    builder.take_closest(
        {closest->op >= Op::Greater ? AsOfDirection::Backward : AsOfDirection::Forward});
  }
  for (const ExprPtr& test : written) tests.push_back(in_plan(built, test));
  built.rows = builder.on(tests.empty() ? nullptr : chain(Op::And, tests));

  // A dead letter shows the columns that the query can name.
  built.rows.schema.fields = left.rows.schema.fields;
  if (only_filters(kind))
    return {std::move(built.rows), std::move(left.columns), std::move(left.name)};
  for (const Field& field : shown) {
    if (renamed.contains(field.id)) built.rows.schema.fields.push_back(renamed.at(field.id));
  }
  if (kind != JoinKind::Full) return built;
  cxl::Statements merged;
  for (const auto& [id, field] : left.columns) {
    ExprPtr value = cxl::column({field.name, field.type.or_null(), field.id});
    if (const auto other = std::ranges::find(shared, id, &std::pair<ColumnId, Field>::first);
        other != shared.end())
      value = cxl::apply(Op::Coalesce, {value, cxl::column(other->second)});
    merged.push_back(assignment(
        built.columns[id] = builder_.new_column(field.name, field.type.or_null()), value));
  }
  compute(built, std::move(merged));
  return built;
}

}  // namespace headrace::sql
