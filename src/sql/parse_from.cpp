// What stands in FROM: tables, files, subqueries, joins and pivots.

#include <algorithm>

#include "sql/parser.h"

namespace headrace::sql {

using FromForm = ast::From::Form;

ast::FromPtr Parser::finished(ast::From from, std::size_t offset) const {
  from.span = in_.span_from(offset);
  for (const ast::FromPtr& side : {from.left, from.right}) {
    if (side) from.depth = std::max(from.depth, side->depth + 1);
  }
  if (from.query) from.depth = from.query->depth + 1;
  check_depth(from.depth, from.span);
  return std::make_shared<const ast::From>(std::move(from));
}

ast::FromPtr Parser::from_clause() {
  const std::size_t offset = in_.offset();
  ast::FromPtr all = joined();
  while (in_.accept(",") && !ends_list())
    all = finished({.form = FromForm::Join, .left = all, .right = joined()}, offset);
  return all;
}

ast::FromPtr Parser::joined() {
  const Nesting nested = deeper();
  const std::size_t offset = in_.offset();
  ast::FromPtr left = table();
  while (true) {
    ast::From join{.form = FromForm::Join, .left = left};
    const bool is_cross = in_.accept("cross join");
    if (!is_cross && !join_kind(join)) return left;
    join.right = table();
    if (!is_cross && !join.is_natural) {
      if (!in_.is_any({"on", "using"})) in_.fail("`ON` or `USING`");
      if (in_.take().text == "on") {
        join.condition = expression();
      } else {
        join.columns = names();
      }
    }
    left = finished(std::move(join), offset);
  }
}

/// Returns whether a join comes.
bool Parser::join_kind(ast::From& join) {
  using enum ast::From::Kind;
  const std::size_t offset = in_.offset();
  if (in_.is("positional"))
    refuse(in_.span_of(in_.peek()), "POSITIONAL JOIN", "join on `row_number() OVER ()`");
  join.is_natural = in_.accept("natural");
  join.is_as_of = in_.accept("asof");
  constexpr std::pair<std::string_view, ast::From::Kind> kKinds[] = {
      {"inner", Inner}, {"left semi", Semi}, {"left anti", Anti}, {"left", Left},
      {"right", Right}, {"full", Full},      {"semi", Semi},      {"anti", Anti}};
  for (const auto& [words, kind] : kKinds) {
    if (!in_.accept(words)) continue;
    join.kind = kind;
    if (kind >= Left && kind <= Full) in_.accept("outer");
    break;
  }
  if (in_.offset() == offset && !in_.is("join")) return false;
  in_.expect("join");
  if (join.is_as_of && join.kind > Left)
    refuse(in_.span_from(offset), "this kind of ASOF join", "use ASOF JOIN or ASOF LEFT JOIN");
  return true;
}

ast::FromPtr Parser::table() {
  const std::size_t offset = in_.offset();
  ast::From found = plain_table();
  alias(found);
  while (in_.is_any({"pivot", "unpivot"})) {
    const ast::FromPtr rows = finished(std::move(found), offset);
    found = in_.take().text == "pivot" ? pivot_in_from(rows) : unpivot_in_from(rows);
    alias(found);
  }
  if (in_.is("tablesample") || (in_.is("using") && in_.is("sample", 1)))
    refuse(in_.span_of(in_.peek()), "a random sample",
           "filter by a hash, as in `xxhash64(id::TEXT) % 100 = 0`, which is repeatable");
  return finished(std::move(found), offset);
}

ast::From Parser::plain_table() {
  const std::size_t offset = in_.offset();
  in_.accept("lateral");
  if (opens_query())
    return {.form = FromForm::Subquery, .query = in_parentheses([&] { return query(); })};
  if (in_.is("values") && in_.is("(", 1))
    return {.form = FromForm::Subquery,
            .query = std::make_shared<const ast::Query>(simple_query())};
  if (in_.is("(")) return *in_parentheses([&] { return joined(); });
  if (in_.peek().form == Token::Form::String || in_.peek().form == Token::Form::Parameter)
    return file(primary());
  if (in_.is_name() && in_.is("(", 1)) {
    const ast::ExprPtr called = function_call();
    if (reads_files(called->name.text)) return file(called);
    if (in_.is("with") && in_.is("ordinality", 1))
      refuse(in_.span_of(in_.peek(1)), "WITH ORDINALITY",
             "number the rows with `row_number() OVER ()`");
    return {.form = FromForm::Function, .name = called->name, .call = called};
  }
  Name name = in_.take_name("a table");
  while (in_.accept(".")) name.text += "." + in_.take_name("a name", true).text;
  name.span = in_.span_from(offset);
  return {.name = std::move(name)};
}

ast::From Parser::file(const ast::ExprPtr& source) {
  ast::From found{.form = FromForm::File,
                  .span = source->span,
                  .name = {std::string(source->span.text()), source->span},
                  .call = source};
  // Each `?` is another parameter.
  if (found.name.text.contains('?')) found.name.text += " at " + std::to_string(in_.offset());
  const auto is_same = [&](const ast::FromPtr& other) {
    return other->name.text == found.name.text;
  };
  if (std::ranges::none_of(files_, is_same))
    files_.push_back(std::make_shared<const ast::From>(found));
  constexpr std::size_t kMaxFiles = 1000;
  if (files_.size() > kMaxFiles) refuse_size(source->span, "1,000 paths and globs");
  return found;
}

void Parser::alias(ast::From& from) {
  if (!in_.accept("as") && !in_.is_name()) return;
  from.alias = in_.take_name("an alias");
  if (in_.is("(")) from.column_aliases = names();
}

void Parser::pivot_values(ast::From& pivot) {
  pivot.call = expression(Level::Other);
  if (!in_.accept("in") || opens_query()) {
    refuse(
        pivot.call->span, "PIVOT without a list of values",
        "the columns are known before any row is read, so list them, as in `year IN (2024, 2025)`");
  }
  pivot.values = in_parentheses([&] { return list_of([&] { return item(); }); });
}

ast::From Parser::pivot_in_from(ast::FromPtr rows) {
  ast::From pivot{.form = FromForm::Pivot, .left = std::move(rows)};
  in_.expect("(");
  pivot.totals = list_of([&] { return item(); });
  in_.expect("for");
  pivot_values(pivot);
  if (in_.accept("group by")) pivot.keys = expressions();
  in_.expect(")");
  return pivot;
}

ast::From Parser::pivot_statement() {
  const Nesting nested = deeper();
  ast::From pivot{.form = FromForm::Pivot, .left = table()};
  in_.expect("on");
  pivot_values(pivot);
  if (in_.accept("using")) pivot.totals = list_of([&] { return item(); });
  if (pivot.totals.empty()) pivot.totals.emplace_back(call("count", {}, in_.offset()));
  if (in_.accept("group by")) pivot.keys = expressions();
  return pivot;
}

ast::From Parser::unpivot_in_from(ast::FromPtr rows) {
  ast::From unpivot{.form = FromForm::Unpivot, .left = std::move(rows)};
  unpivot.keeps_nulls = in_.accept("include nulls");
  in_.accept("exclude nulls");
  in_.expect("(");
  const Name value = in_.take_name("a name for the values");
  in_.expect("for");
  unpivot.columns = {in_.take_name("a name for the names"), value};
  in_.expect("in");
  unpivot.values = in_parentheses([&] { return list_of([&] { return item(); }); });
  in_.expect(")");
  return unpivot;
}

ast::From Parser::unpivot_statement() {
  const Nesting nested = deeper();
  ast::From unpivot{.form = FromForm::Unpivot, .left = table(), .columns = {{"name"}, {"value"}}};
  in_.expect("on");
  unpivot.values = list_of([&] { return item(); });
  if (in_.accept("into")) {
    in_.expect("name");
    unpivot.columns[0] = in_.take_name("a name", true);
    in_.expect("value");
    unpivot.columns[1] = in_.take_name("a name", true);
  }
  return unpivot;
}

}  // namespace headrace::sql
