#include <algorithm>

#include "base/strings.h"
#include "column/parse.h"
#include "sql/parser.h"

namespace headrace::sql {

using ast::ExprPtr;
using ExprForm = ast::Expr::Form;

void Parser::check_depth(std::size_t depth, const Span& place) {
  if (depth > kMaxNesting) refuse_size(place, formatted("{} levels of nesting", kMaxNesting));
}

bool Parser::ends_list() const {
  // The name of a struct's field may be a keyword.
  if (in_.is(":", 1)) return false;
  return in_.peek().form == Token::Form::End ||
         in_.is_any({")", "]", "}", ";", "from", "where", "group", "having", "window", "qualify",
                     "order", "limit", "union", "intersect", "except"});
}

ExprPtr Parser::finished(ast::Expr expr, std::size_t from) const {
  expr.span = in_.span_from(from);
  if (!expr.name.span) expr.name.span = expr.span;
  for (const ExprPtr& arg : expr.args) expr.depth = std::max(expr.depth, arg->depth + 1);
  if (expr.query) expr.depth = std::max(expr.depth, expr.query->depth + 1);
  check_depth(expr.depth, expr.span);
  return std::make_shared<const ast::Expr>(std::move(expr));
}

ExprPtr Parser::call(std::string name, std::vector<ExprPtr> args, std::size_t from) const {
  return finished({.form = ExprForm::Call, .name = {std::move(name)}, .args = std::move(args)},
                  from);
}

ExprPtr Parser::text_literal(std::string text, std::size_t from) const {
  return finished({.value = Value(std::move(text))}, from);
}

std::vector<ExprPtr> Parser::expressions() {
  return list_of([&] { return expression(); });
}

ExprPtr Parser::expression(Level least) {
  const Nesting nested = deeper();
  const std::size_t from = in_.offset();
  ExprPtr left = prefixed();
  while (ExprPtr longer = continued(left, least, from)) left = std::move(longer);
  return left;
}

ExprPtr Parser::prefixed() {
  const std::size_t from = in_.offset();
  if (in_.accept("not")) return call("not", {expression(Level::Not)}, from);
  if (in_.accept("-")) return call("negate", {expression(Level::Sign)}, from);
  if (in_.accept("~")) return call("bit not", {expression(Level::Sum)}, from);
  if (in_.accept("+")) return call("positive", {expression(Level::Sign)}, from);
  return suffixed(primary(), from);
}

ExprPtr Parser::continued(const ExprPtr& left, Level least, std::size_t from) {
  struct Infix {
    std::string_view sign;
    Level level;
  };
  constexpr Infix kOperators[] = {
      {"or", Level::Or},         {"and", Level::And},       {"=", Level::Comparison},
      {"==", Level::Comparison}, {"<>", Level::Comparison}, {"!=", Level::Comparison},
      {"<", Level::Comparison},  {"<=", Level::Comparison}, {">", Level::Comparison},
      {">=", Level::Comparison}, {"||", Level::Other},      {"->", Level::Other},
      {"->>", Level::Other},     {"&", Level::Other},       {"|", Level::Other},
      {"<<", Level::Other},      {">>", Level::Other},      {"~", Level::Other},
      {"!~", Level::Other},      {"+", Level::Sum},         {"-", Level::Sum},
      {"*", Level::Product},     {"/", Level::Product},     {"//", Level::Product},
      {"%", Level::Product},     {"^", Level::Power},       {"**", Level::Power}};
  if (in_.is_any({"~", "!~"}) && in_.is_any({"~", "*"}, 1))
    refuse(in_.span_of(in_.peek()), "this operator", "use LIKE, ILIKE or `regexp_matches`");
  if (in_.is("collate"))
    refuse(in_.span_of(in_.peek()), "COLLATE",
           "text compares by its code points; use `lower` to ignore case");
  if (least <= Level::Is &&
      (in_.is_any({"is", "isnull", "notnull"}) || (in_.is("not") && in_.is("null", 1))))
    return is_test(left, from);
  if (least <= Level::Membership &&
      in_.is_any({"in", "between", "like", "ilike", "similar", "glob"}, in_.is("not") ? 1 : 0)) {
    const bool negates = in_.accept("not");
    const ExprPtr test = membership(left, from);
    return negates ? call("not", {test}, from) : test;
  }
  if (least <= Level::Zone && in_.accept("at time zone"))
    return call("timezone", {expression(Level::Sign), left}, from);

  const auto* const found =
      std::ranges::find_if(kOperators, [&](Infix each) { return in_.is(each.sign); });
  if (found == std::end(kOperators) || found->level < least) return nullptr;
  std::string sign = in_.take().text;
  if (found->level == Level::Comparison) {
    if (sign == "==" || sign == "!=") sign = sign == "==" ? "=" : "<>";
    return compared(left, std::move(sign), from);
  }
  const auto tighter = static_cast<Level>(std::to_underlying(found->level) + 1);
  std::vector<ExprPtr> args = {left, expression(tighter)};
  // A long chain of conditions is one level.
  while (found->level <= Level::And && in_.accept(sign)) args.push_back(expression(tighter));
  return call(std::move(sign), std::move(args), from);
}

ExprPtr Parser::compared(const ExprPtr& left, std::string sign, std::size_t from) {
  if (in_.accept("any") || in_.accept("some")) return among_rows(left, std::move(sign), from);
  if (!in_.accept("all")) return call(std::move(sign), {left, expression(Level::Membership)}, from);
  constexpr std::pair<std::string_view, std::string_view> kOpposites[] = {
      {"=", "<>"}, {"<", ">="}, {">", "<="}};
  for (const auto& [one, other] : kOpposites) {
    if (sign != one && sign != other) continue;
    sign = sign == one ? other : one;
    break;
  }
  return call("not", {among_rows(left, std::move(sign), from)}, from);
}

ExprPtr Parser::among_rows(const ExprPtr& left, std::string sign, std::size_t from) {
  if (!opens_query()) {
    if (sign != "=")
      refuse(in_.span_from(from), "ANY or ALL of a list with this operator",
             "write `(SELECT unnest(list))`");
    return call("= any", {left, in_parentheses([&] { return expression(); })}, from);
  }
  return finished({.form = ExprForm::Any,
                   .name = {std::move(sign)},
                   .args = left->is_call("row") ? left->args : std::vector{left},
                   .query = in_parentheses([&] { return query(); })},
                  from);
}

ExprPtr Parser::is_test(const ExprPtr& left, std::size_t from) {
  const auto negated_if = [&](bool negates, ExprPtr test) {
    return negates ? call("not", {std::move(test)}, from) : test;
  };
  if (!in_.accept("is")) {
    const bool negates = !in_.accept("isnull");
    if (negates && !in_.accept("notnull")) in_.expect("not null");
    return negated_if(negates, call("is null", {left}, from));
  }
  const bool negates = in_.accept("not");
  if (in_.accept("null") || in_.accept("unknown"))
    return negated_if(negates, call("is null", {left}, from));
  if (in_.accept("distinct from"))
    return negated_if(!negates,
                      call("is not distinct from", {left, expression(Level::Comparison)}, from));
  if (!in_.is_any({"true", "false"})) in_.fail("`NULL`, `TRUE`, `FALSE` or `DISTINCT FROM`");
  return negated_if(negates, call("is " + in_.take().text, {left}, from));
}

ExprPtr Parser::membership(const ExprPtr& left, std::size_t from) {
  if (in_.accept("in")) {
    if (opens_query()) return among_rows(left, "=", from);
    if (!in_.is("(")) return call("in list", {left, expression(Level::Other)}, from);
    std::vector<ExprPtr> args = in_parentheses([&] { return expressions(); });
    args.insert(args.begin(), left);
    return call("in", std::move(args), from);
  }
  if (in_.accept("between")) {
    if (in_.is("symmetric"))
      refuse(in_.span_of(in_.peek()), "BETWEEN SYMMETRIC", "use `least` and `greatest`");
    const ExprPtr low = expression(Level::Is);
    in_.expect("and");
    return call("between", {left, low, expression(Level::Other)}, from);
  }
  if (in_.accept("similar to")) return call("~", {left, expression(Level::Other)}, from);
  if (in_.is("glob")) refuse(in_.span_of(in_.peek()), "GLOB", "use LIKE or `regexp_full_match`");
  if (!in_.is_any({"like", "ilike"})) in_.fail("`SIMILAR TO`");
  std::string name = in_.take().text;
  std::vector<ExprPtr> args = {left, expression(Level::Other)};
  if (in_.accept("escape")) args.push_back(expression(Level::Other));
  return call(std::move(name), std::move(args), from);
}

ExprPtr Parser::suffixed(ExprPtr value, std::size_t from) {
  while (true) {
    if (in_.accept("::")) {
      value = finished(cast_of(value), from);
    } else if (in_.accept(".")) {
      value =
          in_.is("(", 1)
              ? finished(*function_call(value), from)
              : call("[]", {value, text_literal(in_.take_name("a field's name", true).text, from)},
                     from);
    } else if (in_.accept("[")) {
      const auto end_or = [&](std::string_view sign, std::int64_t otherwise) {
        return in_.is(sign) ? finished({.value = Value(otherwise)}, from) : expression();
      };
      std::vector<ExprPtr> args = {value, end_or(":", 1)};
      if (in_.accept(":")) args.push_back(end_or("]", -1));
      in_.expect("]");
      value = call(args.size() == 2 ? "[]" : "list_slice", args, from);
    } else {
      return value;
    }
  }
}

ExprPtr Parser::primary() {
  const std::size_t from = in_.offset();
  switch (in_.peek().form) {
    case Token::Form::Number: return number();
    case Token::Form::String: return text_literal(in_.take().text, from);
    case Token::Form::Parameter:
      return finished({.form = ExprForm::Parameter, .name = {in_.take().text}}, from);
    default: break;
  }
  if (in_.accept("null")) return finished(ast::Expr{}, from);
  if (in_.is_any({"true", "false"}))
    return finished({.value = Value(in_.take().text == "true")}, from);
  if (in_.is("(")) return parenthesised();
  if (in_.is("case")) return case_expression();
  if (in_.is("{")) return struct_literal();
  if (in_.is("map") && in_.is("{", 1))
    refuse(in_.span_of(in_.peek()), "a MAP literal", "write a struct, such as `{a: 1}`");
  if (in_.accept("array [") || in_.accept("[")) {
    std::vector<ExprPtr> items = in_.is("]") ? std::vector<ExprPtr>() : expressions();
    if (in_.is("for"))
      refuse(in_.span_from(from), "a list comprehension", "use `list_transform` and `list_filter`");
    in_.expect("]");
    return call("list_value", std::move(items), from);
  }
  if (in_.accept("exists"))
    return finished({.form = ExprForm::Exists, .query = in_parentheses([&] { return query(); })},
                    from);
  if (in_.is_any({"cast", "try_cast"}) && in_.is("(", 1)) {
    const bool is_lenient = in_.take().text == "try_cast";
    return finished(in_parentheses([&] {
                      ExprPtr value = expression();
                      in_.expect("as");
                      return cast_of(std::move(value), is_lenient);
                    }),
                    from);
  }
  const Token::Form next = in_.peek(1).form;
  if (in_.is("interval") && (next == Token::Form::String || next == Token::Form::Number ||
                             next == Token::Form::Parameter || in_.is("(", 1)))
    return interval();
  if (in_.is("array") && in_.is("(", 1))
    refuse(in_.span_of(in_.peek()), "ARRAY of a subquery", "write `(SELECT list(x) FROM ...)`");
  const bool names_zone = in_.is_any({"with", "without"}, 1) && in_.is("zone", 3) &&
                          in_.peek(4).form == Token::Form::String;
  if ((next == Token::Form::String || names_zone) &&
      in_.is_any(
          {"json", "date", "time", "timestamp", "timestamptz", "datetime", "uuid", "decimal"})) {
    ast::Expr cast = cast_of(nullptr);
    cast.args = {text_literal(in_.take().text, from)};
    return finished(std::move(cast), from);
  }
  if (next == Token::Form::String && in_.is_any({"x", "b"}) && in_.peek().end == in_.peek(1).begin)
    refuse(in_.span_of(in_.peek()), "a string with a prefix", "use `unhex` for bytes");
  if (in_.is("(", 1) && (in_.is_name() || in_.is_any({"left", "right"}))) return function_call();
  if (in_.is_any({"current_date", "current_timestamp", "localtimestamp"}))
    return call(in_.take().text, {}, from);
  return column_or_star();
}

ExprPtr Parser::number() {
  const std::size_t from = in_.offset();
  std::string text = in_.take().text;
  if (text.starts_with('.')) text.insert(0, "0");
  if (text.ends_with('.')) text += '0';
  if (text.find_first_of("eE") == std::string::npos) {
    if (const auto whole = parse_int(text)) return finished({.value = Value(*whole)}, from);
    if (const auto exact = parse_decimal(text)) return finished({.value = Value(*exact)}, from);
  }
  if (const auto rounded = parse_float(text)) return finished({.value = Value(*rounded)}, from);
  Diagnostic::error("E631", "this number is too large for a float").at(in_.span_from(from)).raise();
}

ExprPtr Parser::parenthesised() {
  const std::size_t from = in_.offset();
  if (opens_query())
    return finished({.form = ExprForm::Subquery, .query = in_parentheses([&] { return query(); })},
                    from);
  std::vector<ExprPtr> items = in_parentheses([&] { return expressions(); });
  return items.size() == 1 ? items.front() : call("row", std::move(items), from);
}

/// Its arguments are conditions and results in turn, and then the default.
ExprPtr Parser::case_expression() {
  const std::size_t from = in_.offset();
  in_.expect("case");
  std::vector<ExprPtr> args;
  const bool has_subject = !in_.is("when");
  if (has_subject) args.push_back(expression());
  do {
    in_.expect("when");
    args.push_back(expression());
    in_.expect("then");
    args.push_back(expression());
  } while (in_.is("when"));
  args.push_back(in_.accept("else") ? expression() : finished(ast::Expr{}, from));
  in_.expect("end");
  return call(has_subject ? "case of" : "case", std::move(args), from);
}

ExprPtr Parser::interval() {
  const std::size_t from = in_.offset();
  in_.expect("interval");
  const ExprPtr amount = primary();
  std::string unit = in_.peek().form == Token::Form::Word ? in_.peek().text : "";
  if (unit.ends_with('s')) unit.pop_back();
  constexpr std::string_view kUnits[] = {"century", "decade", "year",        "quarter",
                                         "month",   "week",   "day",         "hour",
                                         "minute",  "second", "millisecond", "microsecond"};
  if (!std::ranges::contains(kUnits, unit))
    return finished({.form = ExprForm::Cast, .name = {"interval"}, .args = {amount}}, from);
  in_.take();
  return call("interval of", {amount, text_literal(std::move(unit), from)}, from);
}

ExprPtr Parser::struct_literal() {
  const std::size_t from = in_.offset();
  ast::Expr built{.form = ExprForm::Call, .name = {"struct_pack"}};
  in_.expect("{");
  built.args = list_of([&] {
    const Span place = in_.span_of(in_.peek());
    built.labels.push_back(in_.peek().form == Token::Form::String
                               ? Name{in_.take().text, place}
                               : in_.take_name("a field's name", true));
    in_.expect(":");
    return expression();
  });
  in_.expect("}");
  return finished(std::move(built), from);
}

ExprPtr Parser::column_or_star() {
  const std::size_t from = in_.offset();
  ast::Expr found{.form = ExprForm::Column};
  do {
    if (in_.accept("*")) {
      found.form = ExprForm::Star;
      star_options(found);
      break;
    }
    found.path.push_back(
        in_.take_name(found.path.empty() ? "an expression" : "a name", !found.path.empty()));
    check_depth(found.path.size(), found.path.back().span);
  } while (!in_.is("(", 2) && in_.accept("."));
  return finished(std::move(found), from);
}

void Parser::star_options(ast::Expr& star) {
  const auto one_or_several = [&](const auto& read) {
    return in_.is("(") ? in_parentheses([&] { return list_of(read); }) : std::vector{read()};
  };
  const auto aliased = [&] {
    ast::Item named{expression()};
    in_.expect("as");
    named.alias = in_.take_name("a name", true);
    return named;
  };
  if (in_.accept("exclude")) {
    star.labels = one_or_several([&] {
      Name name = in_.take_name("a column's name", true);
      if (in_.accept(".")) name.text += "." + in_.take_name("a column's name", true).text;
      return name;
    });
  }
  if (in_.accept("replace")) star.replaced = one_or_several(aliased);
  if (in_.accept("rename")) star.renamed = one_or_several(aliased);
}

ast::Expr Parser::cast_of(ExprPtr value, bool is_lenient) {
  ast::Expr cast{
      .form = ExprForm::Cast, .name = in_.take_name("a type"), .value = Value(is_lenient)};
  if (value) cast.args = {std::move(value)};
  cast.name.text = lower_case(cast.name.text);
  if (cast.name.text == "struct" || cast.name.text == "map")
    refuse(cast.name.span, "a cast to a struct or a map", "cast each field, as in `{a: s.a::INT}`");
  if (!in_.accept("precision")) in_.accept("varying");
  if (in_.is("(")) {
    cast.sizes = in_parentheses([&] {
      return list_of([&] {
        constexpr std::int64_t kLargest = 1'000'000'000;
        const auto size =
            in_.peek().form == Token::Form::Number ? parse_int(in_.peek().text) : std::nullopt;
        if (!size) in_.fail("a whole number");
        in_.take();
        return static_cast<int>(std::min(*size, kLargest));
      });
    });
  }
  if (in_.accept("with time zone")) cast.name.text += "tz";
  in_.accept("without time zone");
  if (in_.accept("[ ]")) cast.name.text += "[]";
  if (in_.is("[") && in_.is("]", 1))
    refuse(in_.span_of(in_.peek()), "a cast to a list of lists", "cast in `list_transform`");
  return cast;
}

}  // namespace headrace::sql
