#include "api/columns.h"

#include <algorithm>
#include <set>

#include "api/expr/lowering.h"

namespace headrace::api {
namespace {

std::string emit(const std::string& name, const std::string& value) {
  return formatted("emit {} = {}\n", cxl_name(name), value);
}

bool is_unchanged(const NamedExpr& column) {
  const std::string* const source = column_name(column.expr);
  return source != nullptr && *source == column.name;
}

/// Replaced columns are written last, so that no statement reads a name that one above it wrote.
std::string statements_for(const std::vector<NamedExpr>& columns, const Schema& input,
                           Lowering& to) {
  std::string statements;
  std::vector<std::pair<std::string, std::string>> replaced;
  for (const NamedExpr& column : columns) {
    std::string value = to.text_of(column.expr);
    if (is_unchanged(column)) continue;
    if (input.find(column.name) == nullptr) {
      statements += emit(column.name, value);
    } else {
      replaced.emplace_back(column.name, std::move(value));
    }
  }
  std::string last;
  for (auto& [name, value] : replaced) {
    if (replaced.size() > 1) {
      const std::string local = cxl_name(unused_name("_new_" + name, input));
      statements += formatted("let {} = {}\n", local, value);
      value = local;
    }
    last += emit(name, value);
  }
  return statements + last;
}

Value selected(const std::string& name, const std::string& source) {
  return name == source ? Value(name) : Value(Map{{name, source}});
}

}  // namespace

std::string unused_name(std::string stem, const Schema& schema) {
  while (schema.find(stem) != nullptr) stem += '_';
  return stem;
}

Outflow add_columns(const Description& call, const Outflow& input,
                    const std::vector<NamedExpr>& columns, Map settings) {
  Lowering to(call, input);
  const std::string statements = statements_for(columns, input.schema(), to);
  if (statements.empty() && settings.empty()) return input;
  Map config = {{"analytic_window", to.window()}};
  if (!statements.empty()) config.emplace_back("cxl", statements);
  config.insert(config.end(), settings.begin(), settings.end());
  return call.add("transform", std::move(config), input);
}

Outflow select_columns(const Description& call, const Outflow& input,
                       const std::vector<NamedExpr>& columns) {
  if (columns.empty()) Diagnostic::error("E451", "no column is selected").raise();
  const Schema& schema = input.schema();
  const Lowering names(call, input);
  // A column is computed under another name if its own is still needed for the old one.
  std::set<std::string> sources;
  for (const NamedExpr& column : columns) {
    if (const std::string* source = column_name(column.expr)) sources.insert(*source);
  }
  std::vector<NamedExpr> computed;
  List kept;
  for (const auto& [name, expr] : columns) {
    if (const std::string* source = column_name(expr)) {
      names.column(*source);
      kept.push_back(selected(name, *source));
    } else {
      computed.emplace_back(sources.contains(name) ? unused_name("_" + name, schema) : name, expr);
      kept.push_back(selected(name, computed.back().name));
    }
  }
  return add_columns(call, input, computed, {{"select", std::move(kept)}});
}

Outflow add_totals(const Description& call, const Outflow& input,
                   const std::vector<NamedExpr>& keys, const std::vector<NamedExpr>& totals,
                   Map settings) {
  // The totals read the input's columns, so a computed key must not replace one.
  std::vector<NamedExpr> computed;
  std::vector<std::string> key_names;
  Map final_names;
  for (const NamedExpr& key : keys) {
    const bool clashes = !is_unchanged(key) && input.schema().find(key.name) != nullptr;
    key_names.push_back(clashes ? unused_name("_" + key.name, input.schema()) : key.name);
    computed.emplace_back(key_names.back(), key.expr);
    if (clashes) final_names.emplace_back(key_names.back(), key.name);
  }
  const Outflow rows = add_columns(call, input, computed);

  Lowering to(call, rows);
  to.group_by(key_names);
  std::string statements;
  for (const auto& [name, expr] : totals) {
    if (std::ranges::contains(keys, name, &NamedExpr::name)) {
      Diagnostic::error("E364", formatted("`{}` names both a key and a total", printable(name)))
          .help("give the total another name, with `alias`")
          .raise();
    }
    // As in Polars, what is not a total gives the list of its values.
    const bool is_list = expr.node().function != "cxl" && level_of(expr, call.span()) == Level::Row;
    statements += emit(name, to.text_of(is_list ? Expr("implode", {expr}) : expr));
  }
  settings.insert(settings.begin(), {{"group_by", List(key_names.begin(), key_names.end())},
                                     {"cxl", std::move(statements)}});
  Outflow groups = call.add("aggregate", std::move(settings), rows);
  if (final_names.empty()) return groups;
  return call.add("transform", {{"rename", std::move(final_names)}}, groups);
}

Frame Frame::filter(const Term& condition, const Place& at) const {
  return describe("filter", at, [&](const Description& call) {
    const Outflow& input = outflow_of(*this);
    Lowering to(call, input);
    const Expr expr = resolved(condition.expr, input.schema());
    const std::string text =
        expr.node().function == "cxl" ? to.text_of(expr) : to.condition(expr).text;
    return call.add("transform",
                    {{"analytic_window", to.window()}, {"cxl", formatted("filter {}\n", text)}},
                    input);
  });
}

Frame Frame::select(const std::vector<Term>& columns, const Place& at) const {
  return describe("select", at, [&](const Description& call) {
    const Outflow& input = outflow_of(*this);
    const std::vector<NamedExpr> named = name_terms(columns, input.schema());
    Level level = Level::Constant;
    for (const NamedExpr& column : named)
      level = std::max(level, level_of(column.expr, call.span()));
    const bool is_one_row =
        level == Level::Total ||
        (!named.empty() && std::ranges::all_of(named, is_literal, &NamedExpr::expr));
    return is_one_row ? add_totals(call, input, {}, named) : select_columns(call, input, named);
  });
}

Frame Frame::with_columns(const std::vector<Term>& columns, const Place& at) const {
  return describe("with_columns", at, [&](const Description& call) {
    const Outflow& input = outflow_of(*this);
    return add_columns(call, input, name_terms(columns, input.schema()));
  });
}

Frame Frame::drop(const std::vector<std::string>& columns, const Place& at) const {
  if (columns.empty()) return *this;
  return describe("drop", at, [&](const Description& call) {
    return call.add("transform", {{"drop", List(columns.begin(), columns.end())}},
                    outflow_of(*this));
  });
}

Frame Frame::rename(const std::vector<std::pair<std::string, std::string>>& names,
                    const Place& at) const {
  if (names.empty()) return *this;
  return describe("rename", at, [&](const Description& call) {
    return call.add("transform", {{"rename", Map(names.begin(), names.end())}}, outflow_of(*this));
  });
}

GroupBy Frame::group_by(std::vector<Term> keys, Map settings) const {
  return {*this, std::move(keys), std::move(settings)};
}

GroupBy::GroupBy(Frame rows, std::vector<Term> keys, Map settings)
    : rows_(std::move(rows)), keys_(std::move(keys)), settings_(std::move(settings)) {}

Frame GroupBy::agg(const std::vector<Term>& totals, const Place& at) const {
  return describe("agg", at, [&](const Description& call) {
    const Outflow& input = outflow_of(rows_);
    const std::vector<NamedExpr> keys = name_terms(keys_, input.schema());
    std::vector<std::string> key_names;
    key_names.reserve(keys.size());
    for (const NamedExpr& key : keys) key_names.push_back(key.name);
    return add_totals(call, input, keys, name_terms(totals, input.schema(), key_names), settings_);
  });
}

}  // namespace headrace::api
