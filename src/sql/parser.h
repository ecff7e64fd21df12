// A parser by recursive descent, with DuckDB's grammar and precedences.
#pragma once

#include "sql/lexer.h"
#include "sql/parse.h"

namespace headrace::sql {

/// Whether a table function of that name stands for a Source.
inline bool reads_files(std::string_view name) {
  return name.starts_with("read_") || name == "delta_scan";
}

class Parser {
 public:
  explicit Parser(const Span& text) : in_(text) {}

  ast::Statement statement();

 private:
  /// Loosest first.
  enum class Level : std::uint8_t {
    Or,
    And,
    Not,
    Is,
    Comparison,
    Membership,
    Other,
    Sum,
    Product,
    Power,
    Zone,
    Sign,
  };

  Nesting deeper() { return {depth_, kMaxNesting, in_.span_of(in_.peek())}; }

  /// Items between commas. A last comma is allowed.
  template <class Read>
  auto list_of(Read read) {
    std::vector<decltype(read())> items;
    do {
      items.push_back(read());
    } while (in_.accept(",") && !ends_list());
    return items;
  }
  template <class Read>
  auto in_parentheses(Read read) {
    in_.expect("(");
    auto inside = read();
    in_.expect(")");
    return inside;
  }
  bool ends_list() const;
  static void check_depth(std::size_t depth, const Span& place);

  // parse_expression.cpp
  ast::ExprPtr expression(Level least = Level::Or);
  std::vector<ast::ExprPtr> expressions();
  ast::ExprPtr finished(ast::Expr expr, std::size_t from) const;
  ast::ExprPtr call(std::string name, std::vector<ast::ExprPtr> args, std::size_t from) const;
  ast::ExprPtr text_literal(std::string text, std::size_t from) const;
  ast::ExprPtr prefixed();
  /// Null if no operator of at least that level follows.
  ast::ExprPtr continued(const ast::ExprPtr& left, Level least, std::size_t from);
  ast::ExprPtr is_test(const ast::ExprPtr& left, std::size_t from);
  ast::ExprPtr membership(const ast::ExprPtr& left, std::size_t from);
  ast::ExprPtr compared(const ast::ExprPtr& left, std::string sign, std::size_t from);
  ast::ExprPtr among_rows(const ast::ExprPtr& left, std::string sign, std::size_t from);
  ast::ExprPtr suffixed(ast::ExprPtr value, std::size_t from);
  ast::ExprPtr primary();
  ast::ExprPtr number();
  ast::ExprPtr parenthesised();
  ast::ExprPtr case_expression();
  ast::ExprPtr interval();
  ast::ExprPtr struct_literal();
  ast::ExprPtr column_or_star();
  void star_options(ast::Expr& star);
  /// Reads a type.
  ast::Expr cast_of(ast::ExprPtr value, bool is_lenient = false);

  // parse_call.cpp
  ast::ExprPtr function_call(ast::ExprPtr receiver = nullptr);
  bool special_arguments(ast::Expr& called);
  void argument(ast::Expr& called);
  void modifiers(ast::Modifiers& found);
  std::vector<ast::Ordering> orderings();
  ast::Window window();
  ast::Frame frame();
  ast::Bound bound(bool is_start);

  // parse_query.cpp
  bool starts_query(std::size_t ahead = 0) const;
  /// Whether the parenthesis that comes next holds a query and nothing else.
  bool opens_query() const;
  ast::QueryPtr query();
  std::vector<ast::Query::Named> with_clause();
  ast::Query set_operation(bool intersects);
  ast::Query simple_query();
  void closing_clauses(ast::Query& whole);
  ast::Select select();
  ast::Item item();
  std::vector<Name> names();
  using Sets = std::vector<std::vector<ast::ExprPtr>>;
  Sets grouping_element();
  std::vector<ast::ExprPtr> grouping_set();

  // parse_from.cpp
  ast::FromPtr from_clause();
  ast::FromPtr joined();
  bool join_kind(ast::From& join);
  ast::FromPtr table();
  ast::From plain_table();
  ast::From file(const ast::ExprPtr& source);
  void alias(ast::From& from);
  ast::From pivot_in_from(ast::FromPtr rows);
  ast::From unpivot_in_from(ast::FromPtr rows);
  ast::From pivot_statement();
  ast::From unpivot_statement();
  void pivot_values(ast::From& pivot);
  ast::FromPtr finished(ast::From from, std::size_t offset) const;

  Tokens in_;
  std::size_t depth_ = 0;
  std::vector<ast::FromPtr> files_;
};

}  // namespace headrace::sql
