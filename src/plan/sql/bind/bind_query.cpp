// WITH, VALUES and set operations.

#include <algorithm>
#include <ranges>
#include <set>

#include "base/strings.h"
#include "cxl/checker/typing.h"
#include "plan/sql/bind/expression_binder.h"
#include "plan/sql/values/values.h"

namespace headrace::sql {
namespace {

BoundRows bind_values(Context& context, const ast::Query& query, ExpressionBinder* outer) {
  ExpressionBinder binder(context, {}, outer);
  std::vector<std::pair<std::string, std::vector<ExprPtr>>> columns;
  columns.reserve(query.rows.front().size());
  for (std::size_t i = 0; i < query.rows.front().size(); ++i)
    columns.emplace_back(formatted("col{}", i), std::vector<ExprPtr>());
  for (const std::vector<ast::ExprPtr>& row : query.rows) {
    if (row.size() != columns.size()) {
      Diagnostic::error("E200", formatted("this row has {}, and the first has {}",
                                          counted(row.size(), "value"), columns.size()))
          .at(row.front()->span)
          .raise();
    }
    for (const auto& [value, column] : std::views::zip(row, columns))
      column.second.push_back(binder.bind(*value, {"VALUES"}));
  }
  return spread_lists(context.tables, context.tables.make(op::Unit{}), std::move(columns),
                      query.span);
}

/// For each column of the result, its name and its value in each operand.
std::vector<std::pair<std::string, std::vector<ExprPtr>>> paired_columns(
    const ast::Query& query, std::span<const BoundRows> operands) {
  std::vector<std::pair<std::string, std::vector<ExprPtr>>> columns;
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    const std::vector<NamedColumn>& own = operands[operand].columns;
    if (!query.by_name && own.size() != operands[0].columns.size()) {
      Diagnostic::error("E315", formatted("this query has {}, and the first has {}",
                                          counted(own.size(), "column"), columns.size()))
          .at(query.operands[operand]->span)
          .help("BY NAME pairs columns by their names, with nulls for those that are missing")
          .raise();
    }
    for (std::size_t place = 0; place < own.size(); ++place) {
      auto column = columns.begin() + static_cast<std::ptrdiff_t>(std::min(place, columns.size()));
      if (query.by_name) {
        column = std::ranges::find_if(columns, [&](const auto& each) {
          return same_name(each.first, own[place].name) &&
                 each.second[operand]->op == cxl::Op::Literal;
        });
      }
      if (column == columns.end())
        column = columns.emplace(column, own[place].name,
                                 std::vector(operands.size(), cxl::literal({})));
      column->second[operand] = cxl::column(own[place].field);
    }
  }
  return columns;
}

BoundRows bind_set_operation(Context& context, const ast::Query& query, ExpressionBinder* outer) {
  std::vector<BoundRows> operands;
  operands.reserve(query.operands.size());
  for (const ast::QueryPtr& operand : query.operands)
    operands.push_back(bind_query(context, *operand, outer));
  if (operands.size() == 1) return operands.front();
  using enum SetOperation::Kind;
  op::Set set{{query.form == ast::Query::Form::Union
                   ? Union
                   : (query.form == ast::Query::Form::Except ? Except : Intersect),
               query.keeps_repeats}};
  std::vector<op::Assign> conversions(operands.size());
  set.from.resize(operands.size());
  BoundRows rows;
  for (auto& [name, values] : paired_columns(query, operands)) {
    const Type type = make_alike(values, query.span, /*may_print=*/true);
    rows.columns.push_back(
        {"", name, set.columns.emplace_back(context.tables.new_column(name, type))});
    for (std::size_t operand = 0; operand < operands.size(); ++operand) {
      const Field& column =
          set.from[operand].emplace_back(context.tables.new_column(name, values[operand]->type));
      conversions[operand].values.push_back({column, values[operand]});
    }
  }
  std::vector<TablePtr> inputs;
  for (const auto& [operand, conversion] : std::views::zip(operands, conversions))
    inputs.push_back(context.tables.make(conversion, {operand.table}));
  rows.table = context.tables.make(std::move(set), std::move(inputs));
  return rows;
}

/// For a query that is no SELECT: its ORDER BY reads its output.
BoundRows with_closing_clauses(Context& context, const ast::Query& query, BoundRows rows,
                               ExpressionBinder* outer) {
  ExpressionBinder binder(context, rows.columns, outer);
  op::Order order;
  for (const auto& [key, descending, nulls_first] : query.order) {
    const std::optional<std::size_t> place =
        key ? numbered_column(*key, rows.columns.size()) : std::nullopt;
    if (key && !place)
      order.keys.push_back({binder.bind(*key, {"ORDER BY"}), descending, nulls_first});
    for (std::size_t each = 0; each < rows.columns.size(); ++each) {
      if (!key || each == place)
        order.keys.push_back({cxl::column(rows.columns[each].field), descending, nulls_first});
    }
  }
  if (!order.keys.empty()) rows.table = context.tables.make(std::move(order), {rows.table});
  rows.table = sliced(context, query, rows.table);
  return rows;
}

/// A repeated name gets a number, as in DuckDB.
void make_names_distinct(std::vector<NamedColumn>& columns) {
  std::set<std::string> given;
  for (const NamedColumn& column : columns) given.insert(column.name);
  std::map<std::string, int> repeats;
  for (NamedColumn& column : columns) {
    const std::string name = column.name;
    const auto [known, is_first] = repeats.try_emplace(name, 0);
    while (!is_first && given.contains(column.name))
      column.name = formatted("{}_{}", name, ++known->second);
    given.insert(column.name);
  }
}

/// Null stands for no bound.
std::optional<std::uint64_t> count_of_rows(Context& context, const ast::ExprPtr& written_count) {
  if (!written_count) return std::nullopt;
  const ExprPtr count = cast(ExpressionBinder(context, {}, nullptr).bind(*written_count, {"LIMIT"}),
                             Kind::Int, written_count->span);
  if (count->op == cxl::Op::Literal && count->literal.is_null()) return std::nullopt;
  if (const Value* number = written(count, Kind::Int);
      number != nullptr && number->as<std::int64_t>() >= 0)
    return static_cast<std::uint64_t>(number->as<std::int64_t>());
  Diagnostic::error("E200", "this must be a constant number of rows, 0 or more")
      .at(written_count->span)
      .raise();
}

}  // namespace

BoundRows bind_query(Context& context, const ast::Query& query, ExpressionBinder* outer) {
  const std::size_t in_sight = context.named.size();
  for (const auto& [name, columns, inner] : query.with) {
    const auto is_twin = [&](const auto& other) { return same_name(other.first, name.text); };
    if (std::ranges::any_of(std::span(context.named).subspan(in_sight), is_twin))
      Diagnostic::error("E001", formatted("the name `{}` is used twice", printable(name.text)))
          .at(name.span)
          .raise();
    BoundRows rows = bind_query(context, *inner, outer);
    rename_columns(rows, columns);
    context.named.emplace_back(name.text, std::move(rows));
  }
  BoundRows rows;
  if (query.form == ast::Query::Form::Select) {
    rows = bind_select(context, query, outer);
  } else {
    rows = (query.form == ast::Query::Form::Values ? bind_values : bind_set_operation)(
        context, query, outer);
    rows = with_closing_clauses(context, query, std::move(rows), outer);
  }
  context.named.resize(in_sight);
  make_names_distinct(rows.columns);
  return rows;
}

void rename_columns(BoundRows& rows, std::span<const Name> names) {
  if (names.size() > rows.columns.size()) {
    Diagnostic::error("E200", formatted("there are {} for {}", counted(names.size(), "name"),
                                        counted(rows.columns.size(), "column")))
        .at(names.back().span)
        .raise();
  }
  for (const auto& [column, name] : std::views::zip(rows.columns, names)) column.name = name.text;
}

BoundRows projected(const Tables& tables, TablePtr rows,
                    std::vector<std::pair<std::string, ExprPtr>> columns, std::string name) {
  BoundRows result;
  op::Assign assign{.drops_others = true};
  for (auto& [label, value] : columns) {
    const Field& column = tables.new_column(label, value->type);
    assign.values.push_back({column, std::move(value)});
    result.columns.push_back({name, std::move(label), column});
  }
  result.table = tables.make(std::move(assign), {std::move(rows)}, std::move(name));
  return result;
}

TablePtr sliced(Context& context, const ast::Query& query, TablePtr rows) {
  const op::Slice slice{count_of_rows(context, query.limit),
                        count_of_rows(context, query.offset).value_or(0)};
  return slice.count || slice.offset > 0 ? context.tables.make(slice, {std::move(rows)}) : rows;
}

std::optional<std::size_t> numbered_column(const ast::Expr& item, std::size_t columns) {
  if (item.form != ast::Expr::Form::Literal) return std::nullopt;
  if (item.value.kind() == Kind::String) {
    Diagnostic::error("E634", "a constant text here has no effect")
        .at(item.span)
        .help("write \" around a column's name, or nothing")
        .raise();
  }
  if (item.value.kind() != Kind::Int) return std::nullopt;
  const auto number = static_cast<std::size_t>(item.value.as<std::int64_t>());
  if (number >= 1 && number <= columns) return number - 1;
  Diagnostic::error("E634", formatted("there is no column {}, as the query has {}",
                                      item.value.as<std::int64_t>(), columns))
      .at(item.span)
      .raise();
}

BoundRows spread_lists(const Tables& tables, TablePtr rows,
                       std::vector<std::pair<std::string, std::vector<ExprPtr>>> lists,
                       const Span& span) {
  const ExprPtr places =
      function("series", {integer(0), integer(std::ssize(lists.front().second) - 1)}, span);
  const Field& place = tables.new_column("$place", cxl::element_type(*places));
  op::Assign arrays;
  op::Assign elements;
  BoundRows result;
  for (auto& [name, values] : lists) {
    const Type type = make_alike(values, span, /*may_print=*/true);
    ExprPtr element = values.front();
    if (values.size() > 1 && type.kind != Kind::Null) {
      const ExprPtr array = cxl::array_of(std::move(values), span);
      arrays.values.push_back({tables.new_column("$" + name, array->type), array});
      element = cxl::convert(
          cxl::element_of(cxl::column(arrays.values.back().column), cxl::column(place), span),
          type.kind);
    }
    elements.values.push_back({tables.new_column(name, element->type), element});
    result.columns.push_back({"", name, elements.values.back().column});
  }
  rows =
      tables.make(op::Unnest{{place, places}}, {tables.make(std::move(arrays), {std::move(rows)})});
  result.table = tables.make(std::move(elements), {std::move(rows)});
  return result;
}

}  // namespace headrace::sql
