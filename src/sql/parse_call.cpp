// Calls of functions, with their orders, filters and windows.

#include <algorithm>

#include "base/strings.h"
#include "sql/parser.h"

namespace headrace::sql {

/// `receiver.f(x)` is `f(receiver, x)`.
ast::ExprPtr Parser::function_call(ast::ExprPtr receiver) {
  const std::size_t from = in_.offset();
  ast::Expr called{.form = ast::Expr::Form::Call, .name = in_.take_name("a function", true)};
  called.name.text = lower_case(called.name.text);
  if (receiver) called.args.push_back(std::move(receiver));
  ast::Modifiers found;
  in_.expect("(");
  if (!in_.is(")") && !(called.args.empty() && special_arguments(called))) {
    found.is_distinct = in_.accept("distinct");
    if (!found.is_distinct) in_.accept("all");
    do {
      argument(called);
    } while (in_.accept(",") && !in_.is(")"));
    if (in_.accept("order by")) found.order = orderings();
    found.ignores_nulls = in_.accept("ignore nulls");
    in_.accept("respect nulls");
  }
  in_.expect(")");
  modifiers(found);
  if (found.is_distinct || found.ignores_nulls || !found.order.empty() || found.filter ||
      found.over)
    called.modifiers = std::make_shared<const ast::Modifiers>(std::move(found));
  return finished(std::move(called), from);
}

/// Reads the arguments of the functions that have keywords between them. Returns whether it has.
bool Parser::special_arguments(ast::Expr& called) {
  std::string& name = called.name.text;
  std::vector<ast::ExprPtr>& args = called.args;
  const std::size_t from = in_.offset();
  if (name == "extract") {
    name = "date_part";
    args = {text_literal(in_.take().text, from)};
    in_.expect("from");
    args.push_back(expression());
  } else if (name == "position") {
    name = "strpos";
    args = {expression(Level::Other)};
    in_.expect("in");
    args.insert(args.begin(), expression());
  } else if (name == "substring") {
    args = expressions();
    if (args.size() > 1) return true;
    args.push_back(in_.accept("from") ? expression()
                                      : finished({.value = Value(std::int64_t{1})}, from));
    if (in_.accept("for")) args.push_back(expression());
  } else if (name == "trim") {
    if (in_.is_any({"both", "leading", "trailing"})) {
      const std::string side = in_.take().text;
      if (side != "both") name = side == "leading" ? "ltrim" : "rtrim";
    }
    if (!in_.is("from")) args = expressions();
    if (in_.accept("from")) args.insert(args.begin(), expression());
  } else {
    return false;
  }
  return true;
}

void Parser::argument(ast::Expr& called) {
  constexpr std::string_view kTakeLambdas[] = {"list_transform",  "list_apply",   "list_filter",
                                               "array_transform", "array_filter", "apply",
                                               "filter"};
  const std::size_t from = in_.offset();
  const bool has_index =
      (in_.is("(") && in_.is(")", 4) && in_.is("->", 5)) || (in_.is("lambda") && in_.is(":", 4));
  if (has_index && in_.is(",", 2))
    refuse(in_.span_of(in_.peek()), "a lambda of two parameters",
           "transform `generate_series(1, len(xs))`, and index the list");
  const bool is_keyword_lambda = in_.is("lambda") && in_.is(":", 2);
  if (is_keyword_lambda || (called.args.size() == 1 && in_.is("->", 1) &&
                            std::ranges::contains(kTakeLambdas, called.name.text))) {
    if (is_keyword_lambda) in_.take();
    Name element = in_.take_name("a name");
    in_.take();
    called.args.push_back(finished(
        {.form = ast::Expr::Form::Lambda, .name = std::move(element), .args = {expression()}},
        from));
    return;
  }
  if (in_.is_any({":=", "=>"}, 1) || (in_.is("=", 1) && reads_files(called.name.text))) {
    called.labels.push_back(in_.take_name("a name", true));
    in_.take();
  } else if (!called.labels.empty()) {
    in_.fail("a named argument, as one came before");
  }
  called.args.push_back(expression());
}

void Parser::modifiers(ast::Modifiers& found) {
  if (found.order.empty() && in_.accept("within group")) {
    found.is_within_group = true;
    found.order = in_parentheses([&] {
      in_.expect("order by");
      return orderings();
    });
  }
  if (in_.accept("filter (")) {
    in_.accept("where");
    found.filter = expression();
    in_.expect(")");
  }
  found.ignores_nulls |= in_.is("over", 2) && in_.accept("ignore nulls");
  in_.accept("respect nulls");
  if (in_.accept("over")) found.over = window();
}

std::vector<ast::Ordering> Parser::orderings() {
  return list_of([&] {
    ast::Ordering key{expression()};
    key.descending = in_.accept("desc");
    if (!key.descending) in_.accept("asc");
    key.nulls_first = in_.accept("nulls first");
    if (!key.nulls_first) in_.accept("nulls last");
    return key;
  });
}

ast::Window Parser::window() {
  ast::Window over;
  if (!in_.accept("(")) return {.base = in_.take_name("a window")};
  if (in_.is_name() && !in_.is_any({"partition", "rows", "range", "groups"}))
    over.base = in_.take_name("a window");
  if (in_.accept("partition")) {
    in_.expect("by");
    over.partition = expressions();
  }
  if (in_.accept("order")) {
    in_.expect("by");
    over.order = orderings();
  }
  if (in_.is("groups"))
    refuse(in_.span_of(in_.peek()), "a frame of GROUPS",
           "take a RANGE over a `dense_rank` from a subquery");
  if (in_.is_any({"rows", "range"})) over.frame = frame();
  in_.expect(")");
  return over;
}

ast::Frame Parser::frame() {
  const std::size_t from = in_.offset();
  ast::Frame found{.by_range = in_.take().text == "range"};
  const bool has_end = in_.accept("between");
  found.start = bound(true);
  if (has_end) {
    in_.expect("and");
    found.end = bound(false);
  }
  if (found.end.form != ast::Bound::Form::Unbounded && found.end.form < found.start.form)
    Diagnostic::error("E630", "this frame ends before it starts").at(in_.span_from(from)).raise();
  if (!in_.accept("exclude no others") && in_.is("exclude"))
    refuse(in_.span_of(in_.peek()), "EXCLUDE in a frame",
           "use one frame before the row and one after it");
  return found;
}

ast::Bound Parser::bound(bool is_start) {
  using enum ast::Bound::Form;
  if (in_.accept("current row")) return {Current};
  if (in_.accept("unbounded")) {
    in_.expect(is_start ? "preceding" : "following");
    return {Unbounded};
  }
  const ast::ExprPtr distance = expression(Level::Other);
  if (!in_.is_any({"preceding", "following"})) in_.fail("`PRECEDING` or `FOLLOWING`");
  return {in_.take().text == "preceding" ? Preceding : Following, distance};
}

}  // namespace headrace::sql
