#include "cxl/syntax/printer.h"

#include <cmath>
#include <span>

#include "base/diagnostic.h"
#include "column/print.h"
#include "column/zone.h"
#include "cxl/operators.h"
#include "cxl/syntax/lexer.h"

namespace headrace::cxl::syntax {
namespace {

std::string string_text(std::string_view text) {
  constexpr std::string_view kEscaped = "\n\t\r\\\"";
  constexpr std::string_view kLetters = "ntr\\\"";
  std::string quoted = "\"";
  for (const char letter : text) {
    const std::size_t escape = kEscaped.find(letter);
    if (escape != std::string_view::npos) quoted += '\\';
    quoted += escape != std::string_view::npos ? kLetters[escape] : letter;
  }
  return quoted + '"';
}

std::string float_text(double number) {
  if (std::isnan(number)) return "0.divide(0)";
  if (std::isinf(number)) return number > 0 ? "1.divide(0)" : "(-1).divide(0)";
  const std::string digits = to_text(Value(number));
  return digits.contains('.') ? digits : digits + ".0";
}

Precedence precedence_of(const Node& node, std::string_view text) {
  if (node.form != Node::Form::Operator) {
    return text.starts_with('-') ? Precedence::Negate : Precedence::Suffix;
  }
  // An author's text may end in an `if`, which would take in whatever follows it.
  if (node.has_text() || node.op == Op::If) return Precedence::If;
  if (const Operator* infix = find_infix(node.op)) return infix->precedence;
  return node.op == Op::Not ? Precedence::Not : Precedence::Negate;
}

/// In parentheses if it binds less tightly than `loosest`.
std::string operand_text(const NodePtr& node, Precedence loosest) {
  const std::string text = to_text(*node);
  return precedence_of(*node, text) < loosest ? "(" + text + ")" : text;
}

std::string operator_text(Op op, std::span<const NodePtr> x) {
  if (op == Op::Negate) return "-" + operand_text(x[0], Precedence::Suffix);
  if (op == Op::Not) return "not " + operand_text(x[0], Precedence::Not);
  if (op == Op::If) {
    return formatted("if {} then {} else {}", operand_text(x[0], Precedence::Coalesce),
                     operand_text(x[1], Precedence::Coalesce), to_text(*x[2]));
  }
  const Operator& infix = *find_infix(op);
  const bool groups_right = op == Op::Coalesce;
  const bool groups_left = !groups_right && !is_comparison(op);
  const Precedence inner = tighter(infix.precedence);
  return formatted("{} {} {}", operand_text(x[0], groups_left ? infix.precedence : inner),
                   infix.spelling, operand_text(x[1], groups_right ? infix.precedence : inner));
}

std::string list_text(std::span<const NodePtr> items) {
  std::vector<std::string> texts;
  for (const NodePtr& item : items) texts.push_back(to_text(*item));
  return join(texts);
}

std::string map_text(std::span<const NodePtr> entries) {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < entries.size(); i += 2) {
    const std::string key = to_text(*entries[i]);
    const bool is_computed = entries[i]->form != Node::Form::Literal;
    texts.push_back((is_computed ? "[" + key + "]: " : key + ": ") + to_text(*entries[i + 1]));
  }
  return formatted("{{{}}}", join(texts));
}

std::string arms_text(std::span<const NodePtr> arms) {
  std::string text;
  for (; arms.size() > 1; arms = arms.subspan(2)) {
    text += formatted("{} => {}, ", to_text(*arms[0]), to_text(*arms[1]));
  }
  return formatted("{{ {}_ => {} }}", text, to_text(*arms[0]));
}

std::string statement_text(const Statement& statement) {
  const std::string name = name_text(statement.name.text);
  const std::string value = statement.value ? to_text(*statement.value) : "";
  switch (statement.form) {
    case Statement::Form::Let: return formatted("let {} = {}", name, value);
    case Statement::Form::Emit: return formatted("emit {} = {}", name, value);
    case Statement::Form::EmitAll: return formatted("emit {}.*", name);
    case Statement::Form::Filter: return "filter " + value;
    case Statement::Form::EmitEach: {
      std::string text =
          formatted("emit each {} in {}{} {{\n", name, value, statement.outer ? " outer" : "");
      for (const Statement& inner : statement.body)
        text += formatted("  {}\n", statement_text(inner));
      return text + '}';
    }
    default:
      HEADRACE_CHECK(statement.form == Statement::Form::Distinct);
      return statement.value ? "distinct by " + value : "distinct";
  }
}

}  // namespace

std::string to_text(const Node& node) {
  using enum Node::Form;
  if (node.has_text()) return std::string(node.span.text());
  const std::span<const NodePtr> x = node.children;
  const std::string name = name_text(node.name.text);
  const auto receiver = [&] { return operand_text(x[0], Precedence::Suffix); };
  switch (node.form) {
    case Literal: return literal_text(node.value);
    case Name: return name_text(node.name.text);
    case Variable: return node.name.text;
    case Star: return "*";
    case Operator: return operator_text(node.op, x);
    case Member: return formatted("{}.{}", receiver(), name);
    case Index: return formatted("{}[{}]", receiver(), to_text(*x[1]));
    case Call: return formatted("{}({})", node.name.text, list_text(x));
    case Method: return formatted("{}.{}({})", receiver(), node.name.text, list_text(x.subspan(1)));
    case Closure: return formatted("{} => {}", name, to_text(*x[0]));
    case MatchValue: return formatted("match {} {}", to_text(*x[0]), arms_text(x.subspan(1)));
    case MatchCondition: return "match " + arms_text(x);
    case Array: return formatted("[{}]", list_text(x));
    case Map: return map_text(x);
    case Comprehension: break;
  }
  return formatted("[{} for {} in {}{}]", to_text(*x[1]), name,
                   operand_text(x[0], Precedence::Coalesce),
                   x.size() > 2 ? " if " + to_text(*x[2]) : "");
}

std::string to_text(const Program& program) {
  if (program.expression) return to_text(*program.expression);
  std::string text;
  for (const Statement& statement : program.statements) text += statement_text(statement) + '\n';
  return text;
}

std::string literal_text(const Value& value) {
  switch (value.kind()) {
    case Kind::Null: return "null";
    case Kind::Float: return float_text(value.as<double>());
    case Kind::Decimal: return formatted("\"{}\".to_decimal()", to_text(value));
    case Kind::Date: return formatted("#{}#", to_text(value));
    case Kind::DateTime: {
      const auto time = value.as<DateTime>();
      if (time.zone == Zone::None) return formatted("#{}#", to_text(value));
      return formatted("#{}#.in_zone(\"{}\")",
                       to_text(Value(DateTime(time.seconds, time.nanos, Zone::Utc))),
                       zone_name(time.zone));
    }
    case Kind::Time:
    case Kind::Duration:
    case Kind::Uuid:
    case Kind::Binary: return formatted("\"{}\".to_{}()", to_text(value), kind_name(value.kind()));
    case Kind::String: return string_text(value.as<std::string>());
    default: return to_text(value);
  }
}

std::string name_text(std::string_view name) {
  if (is_word(name) && !is_keyword(name)) return std::string(name);
  std::string quoted = "`";
  for (const char letter : name) quoted.append(letter == '`' ? 2 : 1, letter);
  return quoted + '`';
}

}  // namespace headrace::cxl::syntax
