// PIVOT is an Aggregate with a filtered total for each value, and UNPIVOT a row for each column.

#include <algorithm>

#include "base/strings.h"
#include "column/print.h"
#include "plan/sql/bind/expression_binder.h"
#include "plan/sql/values/values.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

/// A bare word in the list is a text.
ExprPtr pivot_value(ExpressionBinder& binder, const ast::Expr& written_value) {
  if (written_value.form == ast::Expr::Form::Column) return text(written_value.path.back().text);
  ExprPtr value = binder.bind(written_value, {"PIVOT"});
  if (value->op == cxl::Op::Literal) return value;
  Diagnostic::error("E200", "a value of PIVOT must be a constant").at(written_value.span).raise();
}

/// The columns that neither the pivot nor its totals read.
std::vector<NamedColumn> other_columns(const Tables& tables, ExpressionBinder& binder,
                                       const ast::From& pivot, const ExprPtr& on,
                                       std::vector<NamedColumn> columns) {
  op::Group trial;
  for (const ast::Item& total : pivot.totals) binder.bind(*total.value, {"PIVOT", &trial});
  ColumnSet read = tables.reads(*on);
  for (const cxl::AggregateCall& call : trial.calls) {
    for (const ExprPtr& arg : call.args) read.insert(tables.reads(*arg));
  }
  std::erase_if(columns, [&](const NamedColumn& column) {
    return column.is_merged || read.contains(column.field.id);
  });
  return columns;
}

/// Those that EXCLUDE leaves, which is at least one.
std::vector<const NamedColumn*> columns_of_star(ExpressionBinder& binder, const ast::Expr& star,
                                                std::span<const NamedColumn> columns) {
  ColumnSet left_out;
  for (const Name& name : star.labels)
    left_out.insert(cxl::columns_read(*binder.bind(
        {.form = ast::Expr::Form::Column, .span = name.span, .path = {name}}, {"UNPIVOT"})));
  std::vector<const NamedColumn*> kept;
  for (const NamedColumn& column : columns) {
    if (!column.is_merged && !left_out.contains(column.field.id)) kept.push_back(&column);
  }
  if (kept.empty()) Diagnostic::error("E634", "no column is left to unpivot").at(star.span).raise();
  return kept;
}

}  // namespace

BoundRows bind_pivot(Context& context, const ast::From& from, ExpressionBinder* outer) {
  const BoundRows rows = bind_from(context, *from.left, outer);
  ExpressionBinder binder(context, rows.columns, outer);
  const ExprPtr on = binder.bind(*from.call, {"PIVOT"});
  op::Group group;
  std::vector<std::pair<std::string, ExprPtr>> columns;
  const auto add_key = [&](std::string name, const ExprPtr& value) {
    const std::size_t place = binder.add_key(group, value, nullptr);
    columns.emplace_back(std::move(name), cxl::column(group.keys[place].column));
  };
  if (from.keys) {
    for (const ast::ExprPtr& key : *from.keys)
      add_key(key->path.empty() ? one_line(key->span.text()) : key->path.back().text,
              binder.bind(*key, {"GROUP BY"}));
  } else {
    for (const NamedColumn& column : other_columns(context.tables, binder, from, on, rows.columns))
      add_key(column.name, cxl::column(column.field));
  }
  for (const ast::Item& item : from.values) {
    const ExprPtr value = pivot_value(binder, *item.value);
    const std::string name = item.alias
                                 ? item.alias->text
                                 : (value->literal.is_null() ? "NULL" : to_text(value->literal));
    binder.only_where = is_not_distinct(on, value, item.value->span);
    for (const auto& [total, alias] : from.totals) {
      if (!has_aggregate(*total))
        Diagnostic::error("E634", "PIVOT needs an aggregate function here").at(total->span).raise();
      const std::string suffix = alias ? alias->text : one_line(total->span.text());
      columns.emplace_back(
          alias || from.totals.size() > 1 ? formatted("{}_{}", name, suffix) : name,
          binder.bind(*total, {"PIVOT", &group}));
    }
  }
  return projected(context.tables, context.tables.make(std::move(group), {rows.table}),
                   std::move(columns));
}

BoundRows bind_unpivot(Context& context, const ast::From& from, ExpressionBinder* outer) {
  BoundRows rows = bind_from(context, *from.left, outer);
  ExpressionBinder binder(context, rows.columns, outer);
  std::vector<ExprPtr> names;
  std::vector<ExprPtr> values;
  ColumnSet read;
  for (const auto& [value, alias] : from.values) {
    const ast::Expr& inner =
        value->is_call("columns") && value->args.size() == 1 ? *value->args[0] : *value;
    if (inner.form == ast::Expr::Form::Star && inner.path.empty() && inner.replaced.empty() &&
        inner.renamed.empty()) {
      for (const NamedColumn* column : columns_of_star(binder, inner, rows.columns)) {
        values.push_back(cxl::column(column->field));
        names.push_back(text(column->name));
        read.insert(column->field.id);
      }
      continue;
    }
    const ColumnSet own =
        context.tables.reads(*values.emplace_back(binder.bind(*value, {"UNPIVOT"})));
    const auto column = std::ranges::find_if(
        rows.columns, [&](const NamedColumn& each) { return own.contains(each.field.id); });
    if (column == rows.columns.end())
      Diagnostic::error("E634", "UNPIVOT needs a column here").at(value->span).raise();
    names.push_back(text(alias ? alias->text : column->name));
    read.insert(own);
  }
  const BoundRows spread =
      spread_lists(context.tables, rows.table,
                   {{from.columns[0].text, names}, {from.columns[1].text, values}}, from.span);
  std::erase_if(rows.columns,
                [&](const NamedColumn& column) { return read.contains(column.field.id); });
  rows.columns.append_range(spread.columns);
  rows.table = spread.table;
  if (!from.keeps_nulls)
    rows.table = context.tables.make(
        op::Filter{negated(is_null(cxl::column(spread.columns[1].field)))}, {rows.table});
  return rows;
}

}  // namespace headrace::sql
