// Queries and their clauses.

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "sql/parser.h"

namespace headrace::sql {
namespace {

using QueryForm = ast::Query::Form;

ast::Query all_of(ast::FromPtr from) {
  const auto star = std::make_shared<const ast::Expr>(
      ast::Expr{.form = ast::Expr::Form::Star, .span = from->span});
  return {.select = {.items = {{star}}, .from = std::move(from)}};
}

/// A query of which `inner` is the only part.
ast::Query around(ast::Query inner) {
  const auto only = std::make_shared<const ast::Query>(std::move(inner));
  return {
      .form = QueryForm::Union, .span = only->span, .operands = {only}, .depth = only->depth + 1};
}

void check_sets(std::size_t count, const Span& place) {
  if (count > kMaxGroupingSets) refuse_size(place, counted(kMaxGroupingSets, "grouping set"));
}

}  // namespace

ast::Statement parse(const Span& text) { return Parser(text).statement(); }

ast::Statement Parser::statement() {
  if (in_.is_any({"alter",    "attach", "begin",   "call",      "copy",     "create", "delete",
                  "describe", "drop",   "explain", "insert",    "install",  "load",   "merge",
                  "pragma",   "set",    "show",    "summarize", "truncate", "update", "use"})) {
    const Span word = in_.span_of(in_.peek());
    refuse(word, formatted("the statement `{}`", word.text()),
           in_.is("explain")
               ? "use `headrace sql --explain`, or a frame's `explain()`"
               : "Headrace runs queries only: write a SELECT, and send its rows to a file");
  }
  ast::Statement whole{query()};
  const bool is_ended = in_.is(";");
  while (in_.is(";")) in_.take();
  if (in_.peek().form != Token::Form::End) {
    if (is_ended)
      refuse(in_.span_of(in_.peek()), "a second statement",
             "join the two with WITH, or run each on its own");
    in_.fail("the end of the query");
  }
  whole.files = std::move(files_);
  for (const Token& token : in_.all()) {
    if (token.form == Token::Form::Parameter) whole.parameters.push_back(token.text);
  }
  return whole;
}

bool Parser::starts_query(std::size_t ahead) const {
  return in_.is_any({"select", "with", "from", "pivot", "unpivot"}, ahead) ||
         (in_.is("values", ahead) && in_.is("(", ahead + 1));
}

bool Parser::opens_query() const {
  std::size_t ahead = 0;
  while (in_.is("(", ahead) && ahead <= kMaxNesting) ++ahead;
  if (ahead == 0 || !starts_query(ahead)) return false;
  // In `((SELECT 1) + 2)`, the inner parenthesis is followed by what no query goes on with.
  for (std::size_t least = ahead, open = ahead;
       least > 1 && in_.peek(ahead).form != Token::Form::End; ++ahead) {
    if (in_.is("(", ahead)) ++open;
    if (!in_.is(")", ahead) || --open >= least) continue;
    least = open;
    if (!in_.is_any({")", "union", "intersect", "except", "order", "limit", "offset"}, ahead + 1))
      return false;
  }
  return true;
}

ast::QueryPtr Parser::query() {
  const Nesting nested = deeper();
  const std::size_t from = in_.offset();
  std::vector<ast::Query::Named> with = with_clause();
  ast::Query whole = set_operation(false);
  const bool has_own = !whole.with.empty() || !whole.order.empty() || whole.limit || whole.offset;
  if (has_own && (!with.empty() || in_.is_any({"order", "limit", "offset", "fetch"})))
    whole = around(std::move(whole));
  if (!with.empty()) whole.with = std::move(with);
  closing_clauses(whole);
  whole.span = in_.span_from(from);
  check_depth(whole.depth, whole.span);
  return std::make_shared<const ast::Query>(std::move(whole));
}

std::vector<ast::Query::Named> Parser::with_clause() {
  const std::size_t from = in_.offset();
  if (!in_.accept("with")) return {};
  if (in_.accept("recursive"))
    refuse(in_.span_from(from), "WITH RECURSIVE", "for a series, use `range` or `generate_series`");
  std::vector<ast::Query::Named> named;
  do {
    ast::Query::Named& each = named.emplace_back(in_.take_name("a name for the query"));
    if (in_.is("(")) each.columns = names();
    in_.expect("as");
    if (!in_.accept("materialized")) in_.accept("not materialized");
    each.query = in_parentheses([&] { return query(); });
    if (named.size() > kMaxNamedParts)
      refuse_size(each.name.span, counted(kMaxNamedParts, "name") + " in one WITH");
  } while (in_.accept(","));
  return named;
}

/// INTERSECT binds more tightly than UNION and EXCEPT. A chain of one operation is one query.
ast::Query Parser::set_operation(bool intersects) {
  const std::size_t from = in_.offset();
  const auto operand = [&] { return intersects ? simple_query() : set_operation(true); };
  ast::Query left = operand();
  for (bool is_first = true; intersects ? in_.is("intersect") : in_.is_any({"union", "except"});
       is_first = false) {
    const std::string word = in_.take().text;
    const QueryForm form = intersects ? QueryForm::Intersect
                                      : (word == "union" ? QueryForm::Union : QueryForm::Except);
    const bool keeps_repeats = in_.accept("all");
    if (!keeps_repeats) in_.accept("distinct");
    const bool by_name = in_.accept("by name");
    if (is_first || left.form != form || left.keeps_repeats != keeps_repeats ||
        left.by_name != by_name) {
      left = around(std::move(left));
      left.form = form;
      left.keeps_repeats = keeps_repeats;
      left.by_name = by_name;
    }
    left.operands.push_back(std::make_shared<const ast::Query>(operand()));
    left.depth = std::max(left.depth, left.operands.back()->depth + 1);
    left.span = in_.span_from(from);
    check_depth(left.depth, left.span);
  }
  return left;
}

ast::Query Parser::simple_query() {
  const std::size_t from = in_.offset();
  if (in_.is("(")) return *in_parentheses([&] { return query(); });
  ast::Query found;
  if (in_.accept("values")) {
    found.form = QueryForm::Values;
    found.rows = list_of([&] { return in_parentheses([&] { return expressions(); }); });
  } else if (in_.accept("pivot")) {
    found = all_of(finished(pivot_statement(), from));
  } else if (in_.accept("unpivot")) {
    found = all_of(finished(unpivot_statement(), from));
  } else {
    found.select = select();
  }
  if (found.select.from) found.depth = found.select.from->depth + 1;
  found.span = in_.span_from(from);
  return found;
}

void Parser::closing_clauses(ast::Query& whole) {
  if (in_.accept("order")) {
    in_.expect("by");
    if (in_.accept("all")) {
      const bool descends = in_.accept("desc");
      if (!descends) in_.accept("asc");
      whole.order = {{nullptr, descends, in_.accept("nulls first")}};
      in_.accept("nulls last");
    } else {
      whole.order = orderings();
    }
  }
  for (int clause = 0; clause < 2; ++clause) {
    if (!whole.limit && in_.accept("limit")) {
      if (in_.is("percent", 1) || (in_.is("%", 1) && in_.peek(2).form == Token::Form::End))
        refuse(in_.span_of(in_.peek(1)), "a LIMIT in per cent", "use QUALIFY with `percent_rank`");
      if (!in_.accept("all")) whole.limit = expression();
    } else if (!whole.offset && in_.accept("offset")) {
      whole.offset = expression();
      if (!in_.accept("rows")) in_.accept("row");
    } else if (!whole.limit && (in_.accept("fetch first") || in_.accept("fetch next"))) {
      whole.limit = in_.is_any({"row", "rows"})
                        ? finished({.value = Value(std::int64_t{1})}, in_.offset())
                        : expression();
      if (!in_.accept("rows")) in_.expect("row");
      if (in_.is("with")) refuse(in_.span_of(in_.peek()), "WITH TIES", "use QUALIFY with `rank`");
      in_.expect("only");
    }
  }
}

ast::Select Parser::select() {
  ast::Select found;
  if (in_.accept("from")) found = all_of(from_clause()).select;
  if (!found.from || in_.is("select")) {
    in_.expect("select");
    if (in_.accept("distinct on")) {
      found.distinct_on = in_parentheses([&] { return expressions(); });
    } else if (in_.accept("distinct")) {
      found.is_distinct = true;
    } else {
      in_.accept("all");
    }
    if (in_.is("top") && in_.peek(1).form == Token::Form::Number)
      refuse(in_.span_of(in_.peek()), "TOP", "end the query with LIMIT");
    found.items = list_of([&] { return item(); });
    if (found.items.size() > kMaxNamedParts)
      refuse_size(found.items.back().value->span,
                  counted(kMaxNamedParts, "item") + " in one SELECT");
    if (!found.from && in_.accept("from")) found.from = from_clause();
  }
  if (in_.accept("where")) found.where = expression();
  const std::size_t from = in_.offset();
  if (in_.accept("group")) {
    in_.expect("by");
    found.groups_by_all = in_.accept("all");
    if (!found.groups_by_all) found.sets = {{}};
    for (const Sets& element :
         found.groups_by_all ? std::vector<Sets>() : list_of([&] { return grouping_element(); })) {
      check_sets(found.sets.size() * element.size(), in_.span_from(from));
      for (std::vector<ast::ExprPtr>& earlier : std::exchange(found.sets, {})) {
        for (const std::vector<ast::ExprPtr>& set : std::span(element).first(element.size() - 1))
          found.sets.emplace_back(earlier).append_range(set);
        found.sets.emplace_back(std::move(earlier)).append_range(element.back());
      }
    }
  }
  if (in_.accept("having")) found.having = expression();
  if (in_.accept("qualify")) found.qualify = expression();
  if (in_.accept("window")) {
    found.windows = list_of([&] {
      Name name = in_.take_name("a name for the window");
      in_.expect("as");
      return std::pair(std::move(name), window());
    });
  }
  if (!found.qualify && in_.accept("qualify")) found.qualify = expression();
  return found;
}

ast::Item Parser::item() {
  if (in_.is_name() && in_.is(":", 1)) {
    Name name = in_.take_name("a name");
    in_.take();
    return {expression(), std::move(name)};
  }
  ast::Item found{expression()};
  const bool has_as = in_.accept("as");
  if (has_as && in_.peek().form == Token::Form::String && !in_.peek().text.empty()) {
    const Token& text = in_.take();
    found.alias = {text.text, in_.span_of(text)};
  } else if (has_as || in_.is_name()) {
    found.alias = in_.take_name("a name", true);
  }
  return found;
}

std::vector<Name> Parser::names() {
  return in_parentheses(
      [&] { return list_of([&] { return in_.take_name("a column's name", true); }); });
}

std::vector<ast::ExprPtr> Parser::grouping_set() {
  if (in_.accept("( )")) return {};
  const ast::ExprPtr key = expression();
  return key->is_call("row") ? key->args : std::vector{key};
}

Parser::Sets Parser::grouping_element() {
  const Nesting nested = deeper();
  const std::size_t from = in_.offset();
  Sets sets;
  if (in_.accept("grouping sets")) {
    for (const Sets& each :
         in_parentheses([&] { return list_of([&] { return grouping_element(); }); })) {
      sets.append_range(each);
      check_sets(sets.size(), in_.span_from(from));
    }
    return sets;
  }
  if (!in_.is_any({"rollup", "cube"}) || !in_.is("(", 1)) return {grouping_set()};
  const bool is_cube = in_.take().text == "cube";
  const Sets parts = in_parentheses([&] { return list_of([&] { return grouping_set(); }); });
  // From the set that has all keys to the one that has none.
  sets = {{}};
  for (const std::vector<ast::ExprPtr>& part : std::views::reverse(parts)) {
    Sets longer = sets;
    for (std::vector<ast::ExprPtr>& set : longer) set.insert_range(set.begin(), part);
    longer.append_range(is_cube ? sets : Sets{{}});
    sets = std::move(longer);
    check_sets(sets.size(), in_.span_from(from));
  }
  return sets;
}

}  // namespace headrace::sql
