// Checked expressions and statements, written back as CXL for plans and messages.
#include <algorithm>
#include <span>

#include "base/strings.h"
#include "column/print.h"
#include "cxl/function.h"
#include "cxl/operators.h"
#include "cxl/statement.h"
#include "cxl/syntax/lexer.h"

namespace headrace::cxl {
namespace {

std::string name_text(std::string_view name) {
  // Paths, variables and the results of calls, such as "sum(amount)", stand as they are.
  const std::string_view head = name.substr(0, name.find_first_of(".("));
  if ((is_word(head) && !is_keyword(head)) || name.starts_with('$')) return std::string(name);
  std::string quoted = "`";
  for (const char letter : name) quoted.append(letter == '`' ? 2 : 1, letter);
  return quoted + "`";
}

std::string literal_text(const Value& value) {
  std::string text = headrace::to_text(value);
  switch (value.kind()) {
    case Kind::Null: return "null";
    case Kind::String: return to_json(value);
    case Kind::Float: return text.contains('.') ? text : text + ".0";
    case Kind::Date:
    case Kind::DateTime: return formatted("#{}#", text);
    default: return text;
  }
}

const Expr& unconverted(const Expr& expr) {
  const Expr* inner = &expr;
  while (inner->op == Op::Convert) inner = inner->args[0].get();
  return *inner;
}

Precedence precedence_of(const Expr& expr) {
  if (const Operator* infix = find_infix(expr.op)) return infix->precedence;
  if (expr.op == Op::If) return Precedence::If;
  if (expr.op == Op::Not) return Precedence::Not;
  const bool is_negative = expr.op == Op::Literal && is_numeric(expr.literal.kind()) &&
                           std::is_lt(compare(expr.literal, Value(std::int64_t{0})));
  return expr.op == Op::Negate || is_negative ? Precedence::Negate : Precedence::Suffix;
}

class Printer {
 public:
  explicit Printer(const ColumnCatalog& columns) : columns_(columns) {}

  /// In parentheses if it binds less tightly than `loosest`.
  std::string text(const Expr& written, Precedence loosest = Precedence::If) const {
    const Expr& expr = unconverted(written);
    return precedence_of(expr) < loosest ? "(" + bare(expr) + ")" : bare(expr);
  }

  std::string name(ColumnId id) const { return name_text(columns_[id].name); }

 private:
  std::string bare(const Expr& expr) const {
    const std::span<const ExprPtr> args = expr.args;
    switch (expr.op) {
      case Op::Literal: return written_literal(expr);
      case Op::Column: return name(expr.column);
      case Op::Negate: return "-" + text(*args[0], Precedence::Suffix);
      case Op::Not: return "not " + text(*args[0], Precedence::Not);
      case Op::If: return conditional(expr);
      case Op::Match: return match(expr);
      case Op::Index:
        return formatted("{}[{}]", text(*args[0], Precedence::Suffix), text(*args[1]));
      case Op::Array: return formatted("[{}]", list(args));
      case Op::Map: return map(args);
      case Op::Closure: return formatted("{} => {}", name(expr.column), text(*args[0]));
      case Op::Comprehension: return comprehension(expr);
      case Op::Call:
        return formatted("{}.{}({})", text(*args[0], Precedence::Suffix), expr.function->name,
                         list(args.subspan(1)));
      default: return infix(expr, *find_infix(expr.op));
    }
  }

  /// An int that was converted beside a float keeps its spelling.
  static std::string written_literal(const Expr& expr) {
    std::string text = literal_text(expr.literal);
    const std::string_view written = expr.span.text();
    return text == formatted("{}.0", written) ? std::string(written) : text;
  }

  std::string infix(const Expr& expr, const Operator& op) const {
    const bool groups_right = op.op == Op::Coalesce;
    const bool groups_left = !groups_right && !is_comparison(op.op);
    const Precedence inner = tighter(op.precedence);
    return formatted("{} {} {}", text(*expr.args[0], groups_left ? op.precedence : inner),
                     op.spelling, text(*expr.args[1], groups_right ? op.precedence : inner));
  }

  std::string conditional(const Expr& expr) const {
    return formatted("if {} then {} else {}", text(*expr.args[0], Precedence::Coalesce),
                     text(*expr.args[1], Precedence::Coalesce), text(*expr.args[2]));
  }

  std::string match(const Expr& expr) const {
    std::string arms;
    const Expr* rest = &unconverted(*expr.args[1]);
    for (; is_arm(*rest, expr.column); rest = &unconverted(*rest->args[2])) {
      arms += formatted("{} => {}, ", text(*rest->args[0]->args[1]), text(*rest->args[1]));
    }
    return formatted("match {} {{ {}_ => {} }}", text(*expr.args[0]), arms, text(*rest));
  }

  static bool is_arm(const Expr& expr, ColumnId subject) {
    if (expr.op != Op::If || expr.args[0]->op != Op::Equal) return false;
    const Expr& tested = unconverted(*expr.args[0]->args[0]);
    return tested.op == Op::Column && tested.column == subject;
  }

  std::string comprehension(const Expr& expr) const {
    return formatted("[{} for {} in {}{}]", text(*expr.args[1]), name(expr.column),
                     text(*expr.args[0], Precedence::Coalesce),
                     expr.args.size() > 2 ? " if " + text(*expr.args[2]) : "");
  }

  std::string list(std::span<const ExprPtr> items) const {
    std::vector<std::string> texts;
    for (const ExprPtr& item : items) texts.push_back(text(*item));
    return join(texts);
  }

  std::string map(std::span<const ExprPtr> entries) const {
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < entries.size(); i += 2) {
      const std::string key = text(*entries[i]);
      texts.push_back(formatted("{}: {}", entries[i]->op == Op::Literal ? key : "[" + key + "]",
                                text(*entries[i + 1])));
    }
    return formatted("{{{}}}", join(texts));
  }

  const ColumnCatalog& columns_;
};

}  // namespace

std::string to_text(const Expr& expr, const ColumnCatalog& columns) {
  return Printer(columns).text(expr);
}

std::string to_text(const Statement& statement, const ColumnCatalog& columns) {
  const Printer printer(columns);
  const std::string value = printer.text(*statement.expr);
  switch (statement.action) {
    case Statement::Action::Assign:
      return formatted("{} = {}", printer.name(statement.target), value);
    case Statement::Action::Filter: return "filter " + value;
    case Statement::Action::Require: return "require " + value;
    case Statement::Action::Trace:
      if (!statement.guard) return formatted("trace {} {}", statement.level, value);
      return formatted("trace {} if {} then {}", statement.level, printer.text(*statement.guard),
                       value);
    case Statement::Action::Expand: break;
  }
  std::vector<std::string> body;
  body.reserve(statement.body.size());
  for (const Statement& inner : statement.body) body.push_back(to_text(inner, columns));
  return formatted("emit each {} in {}{} {{ {} }}", printer.name(statement.target), value,
                   statement.outer ? " outer" : "", join(body, "; "));
}

}  // namespace headrace::cxl
