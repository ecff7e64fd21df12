#include "api/columns.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "api/expr/inner_windows.h"
#include "api/expr/lowering.h"

namespace headrace::api {
namespace {

bool is_unchanged(const NamedExpr& column) {
  const std::string* const source = column_name(column.expr);
  return source != nullptr && *source == column.name;
}

/// Replaced columns are written last, so that no statement reads a name that one above it wrote.
std::vector<Statement> statements_for(const Description& call,
                                      const std::vector<NamedExpr>& columns, const Schema& input,
                                      Lowering& to) {
  std::vector<Statement> statements;
  std::vector<Statement> replacing;
  for (const NamedExpr& column : columns) {
    Statement emit = call.statement(Statement::Form::Emit, column.name, to.tree_of(column.expr));
    if (is_unchanged(column)) continue;
    (input.find(column.name) == nullptr ? statements : replacing).push_back(std::move(emit));
  }
  for (Statement& emit : replacing) {
    if (replacing.size() == 1) break;
    const std::string local = unused_name("_new_" + emit.name.text, input);
    statements.push_back(call.statement(Statement::Form::Let, local, emit.value));
    emit.value = call.tree({.form = cxl::syntax::Node::Form::Name, .name = {local}});
  }
  statements.append_range(replacing);
  return statements;
}

/// Puts `values` in the place of the one `unique` in `expr`, whose argument it sets `found` to.
/// Gives nothing if `expr` reads a column elsewhere.
std::optional<Expr> around_unique(const Expr& expr, const Expr& values,
                                  std::optional<Expr>& found) {
  const ExprNode& node = expr.node();
  if (node.function == "unique" && !found) {
    found = node.arguments.at(0);
    return values;
  }
  if (node.function == "over") return std::nullopt;
  if (node.arguments.empty()) return node.function == "lit" ? std::optional(expr) : std::nullopt;
  std::vector<Expr> arguments;
  for (const Expr& argument : node.arguments) {
    const std::optional<Expr> replaced = around_unique(argument, values, found);
    if (!replaced) return std::nullopt;
    arguments.push_back(*replaced);
  }
  return Expr(node.function, std::move(arguments), node.detail);
}

}  // namespace

std::string unused_name(std::string stem, const Schema& schema) {
  while (schema.find(stem) != nullptr) stem += '_';
  return stem;
}

NodeOutput add_columns(const Description& call, const NodeOutput& input,
                       const std::vector<NamedExpr>& columns,
                       std::vector<TransformSpec::Alias> select) {
  Lowering to(call, input);
  const Code code = call.code(statements_for(call, columns, input.schema(), to));
  if (code.is_blank() && select.empty()) return input;
  return call.add(TransformSpec{.cxl = code, .windows = to.windows(), .select = std::move(select)},
                  {{input}});
}

NodeOutput select_columns(const Description& call, const NodeOutput& input,
                          const std::vector<NamedExpr>& columns) {
  if (columns.empty()) Diagnostic::error("E451", "no column is selected").raise();
  const Schema& schema = input.schema();
  // A column is computed under another name if its own is still needed for the old one.
  std::set<std::string> sources;
  for (const NamedExpr& column : columns) {
    if (const std::string* source = column_name(column.expr)) sources.insert(*source);
  }
  std::vector<NamedExpr> computed;
  std::vector<TransformSpec::Alias> kept;
  for (const auto& [name, expr] : columns) {
    if (const std::string* source = column_name(expr)) {
      kept.push_back({call.name(name), call.name(field_named(*source, schema).name)});
    } else {
      computed.emplace_back(sources.contains(name) ? unused_name("_" + name, schema) : name, expr);
      kept.push_back({call.name(name), call.name(computed.back().name)});
    }
  }
  return add_columns(call, input, computed, std::move(kept));
}

NodeOutput add_totals(const Description& call, const NodeOutput& input,
                      const std::vector<NamedExpr>& keys, const std::vector<NamedExpr>& totals,
                      Map settings) {
  // The totals read the input's columns, so a computed key must not replace one.
  std::vector<NamedExpr> computed;
  std::vector<std::string> key_names;
  TransformSpec final_names;
  for (const NamedExpr& key : keys) {
    const bool clashes = !is_unchanged(key) && input.schema().find(key.name) != nullptr;
    key_names.push_back(clashes ? unused_name("_" + key.name, input.schema()) : key.name);
    computed.emplace_back(key_names.back(), key.expr);
    if (clashes) final_names.rename.push_back({call.name(key.name), call.name(key_names.back())});
  }
  const NodeOutput rows = add_columns(call, input, computed);

  Lowering to(call, rows, &key_names);
  std::vector<Statement> statements;
  for (const auto& [name, expr] : totals) {
    if (std::ranges::contains(keys, name, &NamedExpr::name)) {
      Diagnostic::error("E364", formatted("`{}` names both a key and a total", printable(name)))
          .help("give the total another name, with `alias`")
          .raise();
    }
    // As in Polars, what is not a total gives the list of its values.
    const bool is_list = expr.node().function != "cxl" && level_of(expr, call.span()) == Level::Row;
    const Tree value = to.tree_of(is_list ? Expr("implode", {expr}) : expr);
    statements.push_back(call.statement(Statement::Form::Emit, name, value));
  }
  settings.insert(settings.begin(), {{"group_by", List{}}, {"cxl", ""}});
  auto spec = std::get<AggregateSpec>(call.read(NodeKind::Aggregate, std::move(settings), rows));
  spec.group_by = call.names(key_names);
  spec.cxl = call.code(std::move(statements));
  NodeOutput groups = call.add(std::move(spec), {{rows}});
  if (final_names.rename.empty()) return groups;
  return call.add(final_names, {{groups}});
}

Frame Frame::filter(const Term& condition, const Place& at) const {
  return describe("filter", at, [&](const Description& call) -> NodeOutput {
    const NodeOutput& input = output_of(*this);
    Lowering to(call, input);
    InnerWindows inner(input.schema(), call.span());
    const Expr expr = inner.taken_from(resolved(condition.expr, input.schema()));
    if (!inner.terms().empty())
      return output_of(with_columns(inner.terms(), at).filter(expr, at).drop(inner.names(), at));
    const Tree test = expr.node().function == "cxl" ? to.tree_of(expr) : to.condition(expr).tree;
    const Code code = call.code({call.statement(Statement::Form::Filter, "", test)});
    return call.add(TransformSpec{.cxl = code, .windows = to.windows()}, {{input}});
  });
}

Frame Frame::select(const std::vector<Term>& columns, const Place& at) const {
  return describe("select", at, [&](const Description& call) -> NodeOutput {
    const NodeOutput& input = output_of(*this);
    const std::vector<NamedExpr> named = name_terms(columns, input.schema());
    if (std::optional<Expr> values; named.size() == 1) {
      const std::string& name = named.front().name;
      const std::optional<Expr> rest = around_unique(named.front().expr, col(name), values);
      if (rest && values) {
        const Frame each_once = select({values->alias(name)}, at).distinct({}, at);
        if (column_name(*rest) != nullptr) return output_of(each_once);
        return output_of(each_once.select({rest->alias(name)}, at));
      }
    }
    InnerWindows inner(input.schema(), call.span());
    const std::vector<Term> outer = inner.taken_from(named);
    if (!inner.terms().empty()) return output_of(with_columns(inner.terms(), at).select(outer, at));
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
  return describe("with_columns", at, [&](const Description& call) -> NodeOutput {
    const NodeOutput& input = output_of(*this);
    const std::vector<NamedExpr> named = name_terms(columns, input.schema());
    InnerWindows inner(input.schema(), call.span());
    const std::vector<Term> outer = inner.taken_from(named);
    if (inner.terms().empty()) return add_columns(call, input, named);
    return output_of(
        with_columns(inner.terms(), at).with_columns(outer, at).drop(inner.names(), at));
  });
}

Frame Frame::drop(const std::vector<std::string>& columns, const Place& at) const {
  if (columns.empty()) return *this;
  return describe("drop", at, [&](const Description& call) {
    return call.add(TransformSpec{.drop = call.names(columns)}, {{output_of(*this)}});
  });
}

Frame Frame::rename(const std::vector<std::pair<std::string, std::string>>& names,
                    const Place& at) const {
  if (names.empty()) return *this;
  return describe("rename", at, [&](const Description& call) {
    TransformSpec spec;
    std::set<std::string> olds;
    for (const auto& [old, name] : names) {
      if (!olds.insert(old).second) {
        Diagnostic::error("E451", formatted("`{}` is given twice", printable(old))).raise();
      }
      spec.rename.push_back({call.name(name), call.name(old)});
    }
    return call.add(std::move(spec), {{output_of(*this)}});
  });
}

GroupBy Frame::group_by(std::vector<Term> keys, Map settings) const {
  return {*this, std::move(keys), std::move(settings)};
}

GroupBy::GroupBy(Frame rows, std::vector<Term> keys, Map settings)
    : rows_(std::move(rows)), keys_(std::move(keys)), settings_(std::move(settings)) {}

Frame GroupBy::agg(const std::vector<Term>& totals, const Place& at) const {
  return describe("agg", at, [&](const Description& call) {
    const NodeOutput& input = output_of(rows_);
    const std::vector<NamedExpr> keys = name_terms(keys_, input.schema());
    const auto key_names =
        std::ranges::to<std::vector>(std::views::transform(keys, &NamedExpr::name));
    return add_totals(call, input, keys, name_terms(totals, input.schema(), key_names), settings_);
  });
}

}  // namespace headrace::api
