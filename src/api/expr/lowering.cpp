#include "api/expr/lowering.h"

#include <algorithm>
#include <cmath>

#include "api/job.h"
#include "column/print.h"
#include "cxl/checker/signatures.h"
#include "cxl/limits.h"
#include "cxl/syntax/lexer.h"
#include "cxl/syntax/tree.h"

namespace headrace::api {
namespace {

using cxl::Op;
using Syntax = cxl::syntax::Node;

const Rule* find_rule(std::span<const Rule> rules, std::string_view name) {
  const auto found = std::ranges::find(rules, name, &Rule::name);
  return found == rules.end() ? nullptr : &*found;
}

const Rule& rule_for(const ExprNode& node) {
  for (const auto rules : {operator_rules(), text_rules(), time_rules(), total_rules()}) {
    const Rule* const rule = find_rule(rules, node.function);
    if (rule != nullptr && rule->arguments == node.arguments.size()) return *rule;
  }
  if (node.function == "too large") {
    Diagnostic::error("E202", "this expression is too large")
        .note(formatted("the limit is {} levels and {}", cxl::kMaxDepth,
                        counted(cxl::kMaxOperations, "operation")))
        .help(
            "compute a part of it in an earlier `with_columns`, or test for many values with "
            "`is_in`")
        .raise();
  }
  if (node.function == "filter") {
    Diagnostic::error("E200",
                      "an expression's `filter` must be followed by a total that skips nulls")
        .help("such as `sum`, `mean`, `min`, `max` or `count`")
        .raise();
  }
  if (node.function == "columns" || node.function == "exclude") {
    Diagnostic::error("E200", "an expression over several columns cannot stand here").raise();
  }
  Diagnostic::error("E203", formatted("there is no function `{}` of {}", printable(node.function),
                                      counted(node.arguments.size(), "argument")))
      .raise();
}

void check_receiver(const Rule& rule, const Cxl& receiver) {
  if (((rule.receivers | bit(Kind::Null) | bit(Kind::Any)) & bit(receiver.type.kind)) != 0) return;
  std::vector<std::string> kinds;
  for (unsigned kind = 0; kind < static_cast<unsigned>(Kind::Any); ++kind) {
    if ((rule.receivers & (1U << kind)) != 0)
      kinds.emplace_back(kind_name(static_cast<Kind>(kind)));
  }
  Diagnostic::error("E200", formatted("`{}` needs a value of type {}, but `{}` is of type {}",
                                      rule.name, join(kinds, " or "), printable(receiver.text),
                                      kind_name(receiver.type.kind)))
      .help("convert it with `cast`")
      .raise();
}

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
  const std::string digits = to_text(headrace::Value(number));
  return digits.contains('.') ? digits : digits + ".0";
}

std::string literal_text(const headrace::Value& value) {
  std::vector<std::string> parts;
  switch (value.kind()) {
    case Kind::Null: return "null";
    case Kind::Float: return float_text(value.as<double>());
    case Kind::Decimal: return formatted("\"{}\".to_decimal()", to_text(value));
    case Kind::Date:
    case Kind::DateTime: return formatted("#{}#", to_text(value));
    case Kind::String: return string_text(value.as<std::string>());
    case Kind::Array:
      for (const headrace::Value& item : value.array()) parts.push_back(literal_text(item));
      return formatted("[{}]", join(parts));
    case Kind::Map:
      for (const auto& [key, item] : value.map()) {
        parts.push_back(formatted("{}: {}", string_text(key), literal_text(item)));
      }
      return formatted("{{{}}}", join(parts));
    default: return to_text(value);
  }
}

Level level_of(const Syntax& node) {
  if (node.form == Syntax::Form::Call &&
      std::ranges::contains(cxl::aggregate_function_names(), node.name.text)) {
    return Level::Total;
  }
  Level level = node.form == Syntax::Form::Name ? Level::Row : Level::Constant;
  for (const auto& child : node.children) {
    const Level inner = level_of(*child);
    // Beside a total, a name may be a key or an earlier result. The checker decides.
    if (inner == Level::Total) return inner;
    level = std::max(level, inner);
  }
  return level;
}

/// What CXL can read of a job's settings. Only the types count.
std::vector<std::pair<std::string, headrace::Value>> constants_of(const FrameNode& node,
                                                                  std::string& rules_path) {
  using Constant = headrace::Value;
  const Constant now(headrace::DateTime{});
  std::vector<std::pair<std::string, Constant>> constants = {
      {"now", now},
      {"$pipeline.start_time", now},
      {"$source.ingestion_timestamp", now},
      {"$pipeline.name", Constant("")},
      {"$pipeline.execution_id", Constant("")},
      {"$pipeline.batch_id", Constant("")}};
  if (!node.preamble) return constants;
  const Graph settings = read_settings(*node.preamble);
  rules_path = settings.settings.rules_path;
  for (const auto& [name, value] : settings.variables)
    constants.emplace_back("$vars." + name, value);
  return constants;
}

}  // namespace

std::string Cxl::within(Precedence loosest) const {
  return precedence < loosest ? "(" + text + ")" : text;
}

std::string cxl_name(std::string_view name) {
  if (cxl::is_word(name) && !cxl::is_keyword(name)) return std::string(name);
  std::string quoted = "`";
  for (const char letter : name) quoted.append(letter == '`' ? 2 : 1, letter);
  return quoted + '`';
}

Level level_of(const Expr& expr, const Span& place) {
  const ExprNode& node = expr.node();
  if (node.function == "cxl") {
    return level_of(*cxl::syntax::parse_expression(Span::embedded(node.text(), place)).expression);
  }
  if (node.function == "col" || node.function == "over" || node.function == "cum_sum" ||
      node.function == "shift" || node.function == "row_index") {
    return Level::Row;
  }
  if (find_rule(total_rules(), node.function) != nullptr) return Level::Total;
  Level level = Level::Constant;
  for (const Expr& argument : node.arguments) level = std::max(level, level_of(argument, place));
  return level;
}

Lowering::Lowering(const Description& call, const Outflow& input)
    : place_(call.span()),
      scope_{.columns = plan_.columns, .row = input.schema(), .window = cxl::Scope::Window::Sorted},
      current_window_(Map{{"group_by", List{}}}) {
  scope_.constants = constants_of(*input.node, scope_.rules_path);
  for (std::vector<Field>* fields : {&scope_.row.fields, &scope_.row.hidden}) {
    for (Field& field : *fields) field.id = plan_.columns.add(field.name, field.type).id;
  }
}

void Lowering::group_by(std::span<const std::string> keys) {
  keys_.emplace();
  for (const std::string& key : keys) {
    column(key);
    keys_->push_back(*scope_.row.find(key));
  }
}

void Lowering::qualify(const std::string& qualifier) {
  scope_.inputs = {{qualifier, scope_.row}};
  prefix_ = qualifier + '.';
}

std::string Lowering::text_of(const Expr& expr) {
  return expr.node().function == "cxl" ? embedded_text(expr.node().text()) : lower(expr).text;
}

Cxl Lowering::condition(const Expr& expr) {
  const ExprNode& node = expr.node();
  if (node.arguments.size() == 2 && (node.function == "and" || node.function == "or")) {
    const Cxl first = condition(node.arguments[0]);
    return infix(first, node.function == "and" ? Op::And : Op::Or, condition(node.arguments[1]));
  }
  if (node.arguments.size() == 2 && (node.function == "eq" || node.function == "ne")) {
    return equality_condition(*this, node.function == "eq",
                              std::array{lower(node.arguments[0]), lower(node.arguments[1])});
  }
  return lower(expr);
}

Cxl Lowering::lower(const Expr& expr) {
  const bool had_total = std::exchange(has_total_, false);
  Cxl result = apply(expr.node());
  has_total_ |= had_total;
  return result;
}

Cxl Lowering::apply(const ExprNode& node) {
  const std::string& function = node.function;
  if (function == "col") return column(node.text());
  if (function == "lit") return literal(node.detail);
  if (function == "text" && scope_.row.find(node.text()) != nullptr) return column(node.text());
  if (function == "cxl" || function == "text") return embedded(node.text());
  if (function == "over") return over(node);
  if (function == "alias" || function == "prefix" || function == "suffix" ||
      function == "one_column") {
    return lower(node.arguments.at(0));
  }
  if (!node.arguments.empty() && node.arguments[0].node().function == "filter" &&
      (skips_nulls(function) || function == "row_count")) {
    const std::vector<Expr>& parts = node.arguments[0].node().arguments;
    const bool counts = function == "row_count";
    return lower({counts ? "count" : function, {when(parts.at(1), counts ? lit(1) : parts.at(0))}});
  }
  const Rule& rule = rule_for(node);
  if (find_rule(total_rules(), function) != nullptr && !node.arguments.empty() &&
      is_literal(node.arguments[0])) {
    Diagnostic::error("E620", formatted("`{}` of a literal could be over its one value, or over "
                                        "each row",
                                        function == "row_count" ? "len" : function))
        .help("count rows with `len()`, or first make the literal a column with `with_columns`")
        .raise();
  }
  std::vector<Cxl> arguments;
  for (const Expr& argument : node.arguments) {
    const bool is_condition = function == "when" && arguments.empty();
    arguments.push_back(is_condition ? condition(argument) : lower(argument));
  }
  if (rule.receivers != 0) check_receiver(rule, arguments.front());
  return rule.lower(*this, arguments);
}

Cxl Lowering::column(const std::string& name) const {
  const Field* const field = scope_.row.find(name);
  if (field == nullptr) {
    Diagnostic::error("E203", formatted("unknown field `{}`", printable(name)))
        .suggest(name, scope_.row.names())
        .raise();
  }
  return {.text = prefix_ + cxl_name(name), .type = field->type, .is_column = true};
}

Cxl Lowering::embedded(const std::string& text) {
  const cxl::syntax::Program parsed = cxl::syntax::parse_expression(span_of(text));
  has_total_ |= level_of(*parsed.expression) == Level::Total;
  const bool is_one_operand =
      parsed.expression->form != Syntax::Form::Operator && !text.starts_with('-');
  return checked(embedded_text(text), is_one_operand ? Precedence::Suffix : Precedence::If);
}

std::string Lowering::embedded_text(const std::string& text) const {
  // Parsed first, so that no text can add a statement, or close a bracket that it did not open.
  cxl::syntax::parse_expression(span_of(text));
  const std::vector<cxl::Token> tokens = cxl::tokenize(span_of(text));
  const std::size_t begin = tokens.front().span.begin;
  return text.substr(begin, tokens.back().span.end - begin);
}

Cxl Lowering::over(const ExprNode& node) {
  const List* const parts = node.detail.get<List>();
  if (is_grouped() || parts == nullptr || parts->size() != 2) {
    Diagnostic::error("E200", "`over` cannot be used inside `agg`")
        .help("compute it in a `with_columns` before the `group_by`")
        .raise();
  }
  if (std::exchange(is_inside_over_, true)) {
    Diagnostic::error("E620", "one `over` cannot stand inside another")
        .help(
            "give all the keys to one `over`, or compute the inner one in an earlier "
            "`with_columns`")
        .raise();
  }
  Map window = {{"group_by", parts->front()}};
  if (const List* order_by = parts->back().get<List>(); order_by != nullptr && !order_by->empty()) {
    window.emplace_back("sort_by", with_null_orders(*order_by));
  }
  const Value outer = std::exchange(current_window_, std::move(window));
  Cxl result = lower(node.arguments.at(0));
  current_window_ = outer;
  is_inside_over_ = false;
  return result;
}

/// In Polars nulls come first, but for several keys that descend. A key that says where its nulls
/// go, or has none, is left as it is, so that it still fits a declared sort order.
List Lowering::with_null_orders(const List& order_by) const {
  List keys;
  for (const Value& given : order_by) {
    Map key = given.get<Map>() != nullptr ? *given.get<Map>() : Map{{"field", given}};
    const Value* const field = find(key, "field");
    const Value* const order = find(key, "order");
    const std::string* const name = field != nullptr ? field->get<std::string>() : nullptr;
    const bool stays_last = order_by.size() > 1 && order != nullptr && *order == Value("desc");
    if (name == nullptr || stays_last || !column(*name).may_be_null()) {
      keys.push_back(given);
      continue;
    }
    put_default(key, "null_order", "first");
    keys.emplace_back(std::move(key));
  }
  return keys;
}

Cxl Lowering::checked(std::string text, Precedence precedence) {
  Type type;
  if (is_grouped() && has_total_) {
    const Span program = span_of("emit `$value` = " + text);
    type = cxl::check_group_program({program}, scope_, *keys_).emitted.front().field.type;
  } else if (has_total_ || text.contains("$window")) {
    const Span program = span_of("emit `$value` = " + text);
    type = cxl::check_row_program({program}, scope_).emitted.front().field.type;
  } else {
    type = cxl::check_expression({span_of(text)}, scope_)->type;
  }
  return {.text = std::move(text), .precedence = precedence, .type = type};
}

Cxl Lowering::literal(const Value& value) {
  const headrace::Value held = to_engine(value);
  std::string text = literal_text(held);
  const Precedence precedence = text.starts_with('-') ? Precedence::Negate : Precedence::Suffix;
  return {.text = std::move(text),
          .precedence = precedence,
          .type = {held.kind(), held.is_null()},
          .is_finite = held.kind() != Kind::Float || std::isfinite(held.as<double>()),
          .literal = value};
}

Cxl Lowering::method(const Cxl& receiver, std::string_view name,
                     const std::vector<Cxl>& arguments) {
  std::vector<std::string> texts;
  texts.reserve(arguments.size());
  for (const Cxl& argument : arguments) texts.push_back(argument.text);
  return checked(formatted("{}.{}({})", receiver.within(Precedence::Suffix), name, join(texts)));
}

Cxl Lowering::infix(const Cxl& a, Op op, const Cxl& b) {
  const cxl::Operator& written = *cxl::find_infix(op);
  const Precedence inner = cxl::tighter(written.precedence);
  const bool groups_left = op != Op::Coalesce && !cxl::is_comparison(op);
  return checked(formatted("{} {} {}", a.within(groups_left ? written.precedence : inner),
                           written.spelling, b.within(inner)),
                 written.precedence);
}

Cxl Lowering::negation(const Cxl& condition) {
  return checked("not " + condition.within(Precedence::Suffix), Precedence::Not);
}

Cxl Lowering::choice(const Cxl& condition, const Cxl& then, const Cxl& otherwise) {
  Cxl result = checked(formatted("if {} then {} else {}", condition.within(Precedence::Coalesce),
                                 then.within(Precedence::Coalesce), otherwise.text),
                       Precedence::If);
  result.is_finite = !then.may_be_nan() && !otherwise.may_be_nan();
  return result;
}

Cxl Lowering::total(std::string_view shown, std::string_view of_group, std::string_view of_window,
                    std::string_view argument, std::string_view field) {
  if ((is_grouped() ? of_group : of_window).empty()) {
    Diagnostic::error("E200", formatted("`{}` cannot be used {}", shown,
                                        is_grouped() ? "inside `agg`" : "beside single rows"))
        .help(is_grouped() ? "compute it in a `with_columns` before the `group_by`, with `over`"
                           : "compute it with `group_by` and `agg`, and join the result")
        .raise();
  }
  has_total_ = true;
  if (is_grouped()) return checked(formatted("{}({})", of_group, argument));
  if (!window_.is_null() && window_ != current_window_) {
    Diagnostic::error("E200", "one call cannot have totals over two different windows")
        .help("give each `over` a `with_columns` of its own")
        .raise();
  }
  window_ = current_window_;
  return checked(formatted("$window.{}({}){}{}", of_window, argument == "*" ? "" : argument,
                           field.empty() ? "" : ".", field));
}

}  // namespace headrace::api
