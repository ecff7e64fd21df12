#include "api/expr/node.h"

#include <algorithm>
#include <set>

#include "base/diagnostic.h"
#include "cxl/limits.h"

namespace headrace::api {
namespace {

bool is_selection(const ExprNode& node) {
  return node.function == "columns" || node.function == "exclude";
}

const ExprNode* find_selection(const ExprNode& node) {
  if (is_selection(node)) return &node;
  if (node.function == "one_column") return nullptr;
  for (const Expr& argument : node.arguments) {
    if (const ExprNode* found = find_selection(argument.node())) return found;
  }
  return nullptr;
}

std::vector<std::string> selected_names(const ExprNode& selection, const Schema& input) {
  std::vector<std::string> listed;
  if (const List* names = selection.detail.get<List>()) {
    for (const Value& name : *names) listed.push_back(ExprNode{.detail = name}.text());
  }
  if (selection.function == "columns") return listed;
  for (const std::string& name : listed) {
    if (!name.starts_with('^') || !name.ends_with('$') || input.find(name) != nullptr) continue;
    Diagnostic::error("E620",
                      formatted("`exclude` takes names, and not the pattern `{}`", printable(name)))
        .help("list the names, which the frame's `columns` gives")
        .raise();
  }
  std::vector<std::string> names = input.names();
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::contains(listed, name); });
  return names;
}

Expr with_column(const Expr& expr, const ExprNode& selection, const std::string& name) {
  const ExprNode& node = expr.node();
  if (is_selection(node)) {
    if (node.function == selection.function && node.detail == selection.detail) return col(name);
    Diagnostic::error("E451", "one expression cannot go over two different sets of columns")
        .raise();
  }
  if (node.arguments.empty() || node.function == "one_column") return expr;
  std::vector<Expr> arguments;
  arguments.reserve(node.arguments.size());
  for (const Expr& each : node.arguments) arguments.push_back(with_column(each, selection, name));
  return {node.function, std::move(arguments), node.detail};
}

/// As in Polars: an alias, or else the name of the leftmost column.
std::string name_of(const ExprNode& node) {
  if (node.function == "col" || node.function == "alias") return node.text();
  if (node.function == "prefix") return node.text() + name_of(node.arguments.at(0).node());
  if (node.function == "suffix") return name_of(node.arguments.at(0).node()) + node.text();
  if (node.function == "cxl") {
    Diagnostic::error("E451", formatted("`{}` needs a name for its column", printable(node.text())))
        .help("give it one with `alias`")
        .raise();
  }
  if (node.arguments.empty()) return node.function == "len" ? "len" : "literal";
  return name_of(node.arguments.at(node.function == "when" ? 1 : 0).node());
}

/// Whether `name_of` finds a name.
bool has_name(const ExprNode& node) {
  if (node.function == "col" || node.function == "alias")
    return node.detail.get<std::string>() != nullptr;
  if (node.arguments.empty()) return node.function != "cxl";
  return has_name(node.arguments.at(node.function == "when" ? 1 : 0).node());
}

[[noreturn]] void raise_unnamed(const std::string& text, const Schema& input) {
  Diagnostic error = Diagnostic::error("E203", formatted("unknown field `{}`", printable(text)));
  error.suggest(text, input.names());
  if (text.find_first_of("+-*/(<>=") != std::string::npos) {
    error.help(formatted("text alone names a column; for CXL, give the result a name: total=\"{}\"",
                         printable(text)));
  }
  error.raise();
}

}  // namespace

Expr::Expr(std::string function, std::vector<Expr> arguments, Value detail) {
  ExprNode node{std::move(function), std::move(arguments), std::move(detail)};
  // The rules see no names, so a struct gets those of its fields as literals.
  if (node.function == "name_of" && has_name(node.arguments.at(0).node()))
    node = {.function = "lit", .detail = name_of(node.arguments[0].node())};
  for (const Expr& argument : node.arguments) {
    node.depth = std::max(node.depth, argument.node().depth + 1);
    node.size += argument.node().size;
  }
  // Dropping the arguments bounds all recursion. The error waits until a frame is given the result.
  if (node.is_too_large()) node = {.depth = cxl::kMaxDepth + 1};
  node_ = std::make_shared<const ExprNode>(std::move(node));
}

bool ExprNode::is_too_large() const { return depth > cxl::kMaxDepth || size > cxl::kMaxOperations; }

const std::string& ExprNode::text() const {
  if (const auto* held = detail.get<std::string>()) return *held;
  Diagnostic::error("E451", "a name must be a string").raise();
}

Expr resolved(const Expr& expr, const Schema& input) {
  const ExprNode& node = expr.node();
  if (node.function == "alias") return resolved(node.arguments.at(0), input);
  if (node.function != "text") return expr;
  return input.find(node.text()) != nullptr ? col(node.text()) : code(node.text());
}

std::vector<NamedExpr> name_terms(const std::vector<Term>& terms, const Schema& input,
                                  std::span<const std::string> keys) {
  std::vector<NamedExpr> named;
  std::set<std::string> names;
  const auto add = [&](const Expr& expr) {
    named.emplace_back(name_of(expr.node()), resolved(expr, input));
    if (names.insert(named.back().name).second) return;
    Diagnostic::error(
        "E364", formatted("two columns would have the name `{}`", printable(named.back().name)))
        .help("give one of them another with `alias`")
        .raise();
  };
  for (const Term& term : terms) {
    Expr expr = term.expr;
    if (expr.node().function == "text") {
      const std::string text = expr.node().text();
      if (input.find(text) == nullptr && text != "*") raise_unnamed(text, input);
      expr = input.find(text) != nullptr ? col(text) : all_columns();
    }
    const ExprNode* const selection = find_selection(expr.node());
    if (selection == nullptr) {
      add(expr);
      continue;
    }
    for (const std::string& name : selected_names(*selection, input)) {
      if (selection->function == "exclude" && std::ranges::contains(keys, name)) continue;
      add(with_column(expr, *selection, name));
    }
  }
  return named;
}

bool is_literal(const Expr& expr) {
  const ExprNode& node = expr.node();
  if (node.arguments.empty()) return node.function == "lit";
  return node.function != "over" && std::ranges::all_of(node.arguments, is_literal);
}

const std::string* column_name(const Expr& expr) {
  return expr.node().function == "col" ? &expr.node().text() : nullptr;
}

}  // namespace headrace::api
