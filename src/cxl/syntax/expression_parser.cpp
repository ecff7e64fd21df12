// Precedence climbing. A line break matters in only two places: `(` and `[` at the start of a line
// do not continue the expression before them, nor does a `-` that starts an arm of a `match`.

#include "cxl/syntax/expression_parser.h"

#include <utility>

#include "base/diagnostic.h"
#include "column/date_pattern.h"
#include "column/parse.h"
#include "cxl/limits.h"
#include "cxl/operators.h"

namespace headrace::cxl::syntax {
namespace {

using Form = Node::Form;
using Nodes = std::vector<NodePtr>;

[[noreturn]] void fail(const Span& span, std::string_view message, std::string_view help) {
  Diagnostic::error("E202", std::string(message)).at(span).help(std::string(help)).raise();
}

[[noreturn]] void fail_too_deep(const Span& span) {
  fail(span, formatted("nesting too deep: an expression may have {} levels", kMaxDepth),
       "compute a part of it in a `let`");
}

Value number_value(const std::string& text, const Span& span) {
  if (text.contains('.')) {
    if (const auto number = parse_float(text)) return Value(*number);
    fail(span, "this number is too large for a float", "floats reach about 1.8 times 10^308");
  }
  if (const auto number = parse_int(text)) return Value(*number);
  fail(span, "this number is too large for an int", "add `.0` to make it a float");
}

Value date_value(const Token& token) {
  if (const auto date = iso_date_pattern().parse_date(token.text)) return Value(*date);
  if (const auto time = parse_date_time(token.text)) return Value(*time);
  fail(token.span, formatted("`{}` is not a date", printable(token.text)),
       "write #2024-01-15# or #2024-01-15T10:30:00#");
}

class ExpressionParser {
 public:
  explicit ExpressionParser(TokenCursor& tokens) : tokens_(tokens) {}

  /// An expression whose operators bind at least as tightly as `loosest`.
  NodePtr expression(Precedence loosest = Precedence::Coalesce) {
    if (++depth_ > kMaxDepth) fail_too_deep(tokens_.peek().span);
    const Span& start = tokens_.peek().span;
    NodePtr left = prefixed();
    bool compared = false;
    while (const Operator* found = next_operator()) {
      if (found->precedence < loosest) break;
      const Token& symbol = tokens_.take();
      if (std::exchange(compared, is_comparison(found->op)) && compared) {
        fail(symbol.span, "comparisons do not chain", "write `a < b and b < c`");
      }
      const NodePtr right =
          expression(found->op == Op::Coalesce ? found->precedence : tighter(found->precedence));
      left = operation(found->op, start, {left, right});
    }
    --depth_;
    return left;
  }

 private:
  std::shared_ptr<Node> make(Form form, const Span& start, Nodes children = {}, Name name = {}) {
    auto node =
        std::make_shared<Node>(form, tokens_.since(start), std::move(children), std::move(name));
    for (const NodePtr& child : node->children) {
      node->depth = std::max(node->depth, child->depth + 1);
    }
    if (node->depth > kMaxDepth) fail_too_deep(start);
    return node;
  }

  NodePtr operation(Op op, const Span& start, Nodes operands) {
    auto node = make(Form::Operator, start, std::move(operands));
    node->op = op;
    return node;
  }

  NodePtr constant(const Span& start, Value value) {
    auto node = make(Form::Literal, start);
    node->value = std::move(value);
    return node;
  }

  const Operator* next_operator() const {
    const Token& token = tokens_.peek();
    if (token.is("-") && token.starts_line && line_is_match_arm()) return nullptr;
    for (const Operator& candidate : kInfixOperators) {
      if (token.is(candidate.spelling)) return &candidate;
    }
    return nullptr;
  }

  bool line_is_match_arm() const {
    for (std::size_t ahead = 1; !tokens_.peek(ahead).starts_line; ++ahead) {
      const Token& token = tokens_.peek(ahead);
      if (token.is(",") || token.is("{")) return false;
      if (token.is("=>") && !tokens_.peek(ahead - 1).is("it")) return true;
    }
    return false;
  }

  bool accept_on_this_line(std::string_view bracket) {
    return !tokens_.peek().starts_line && tokens_.accept(bracket);
  }

  NodePtr prefixed() {
    const Span& start = tokens_.peek().span;
    if (tokens_.accept("not")) return operation(Op::Not, start, {expression(Precedence::Not)});
    if (!tokens_.accept("-")) return with_suffixes(start, primary());
    if (tokens_.peek().form == Token::Form::Number && !tokens_.peek(1).is(".")) {
      return negative_number(start);
    }
    return operation(Op::Negate, start, {expression(Precedence::Negate)});
  }

  /// The sign is part of the literal, because the magnitude of the smallest int is not an int.
  NodePtr negative_number(const Span& start) {
    const Token& digits = tokens_.take();
    return constant(start, number_value("-" + digits.text, digits.span));
  }

  NodePtr with_suffixes(const Span& start, NodePtr receiver) {
    while (true) {
      const Token& opening = tokens_.peek();
      if (accept_on_this_line("[")) {
        const NodePtr index = expression();
        tokens_.close("]", opening);
        receiver = make(Form::Index, start, {receiver, index});
      } else if (tokens_.accept(".")) {
        Name name = tokens_.name("a field or a method");
        Nodes children = {receiver};
        const Form form = arguments(children) ? Form::Method : Form::Member;
        receiver = make(form, start, std::move(children), std::move(name));
      } else {
        return receiver;
      }
    }
  }

  /// Appends those of a call, if one follows.
  bool arguments(Nodes& children) {
    const Token& opening = tokens_.peek();
    if (!accept_on_this_line("(")) return false;
    while (!tokens_.peek().is(")")) {
      children.push_back(argument());
      if (!tokens_.accept(",")) break;
    }
    tokens_.close(")", opening);
    return true;
  }

  NodePtr argument() {
    const Token& first = tokens_.peek();
    if (tokens_.accept("*")) return make(Form::Star, first.span);
    if (!tokens_.peek(1).is("=>")) return expression();
    if (!tokens_.accept("it")) {
      fail(first.span, "the parameter of a closure is always `it`", "write `it => ...`");
    }
    tokens_.take();
    return make(Form::Closure, first.span, {expression()}, {first.text, first.span});
  }

  NodePtr primary() {
    const Token& first = tokens_.peek();
    if (tokens_.accept("if")) return conditional(first);
    if (tokens_.accept("match")) return match(first);
    if (tokens_.accept("[")) return array(first);
    if (tokens_.accept("{")) return map(first);
    if (tokens_.accept("(")) {
      NodePtr inner = expression();
      tokens_.close(")", first);
      return inner;
    }
    if (first.form != Token::Form::Quoted &&
        (first.form != Token::Form::Word || is_keyword(first.text))) {
      return leaf(first);
    }
    Name name = tokens_.name("a name");
    Nodes children;
    const Form form = arguments(children) ? Form::Call : Form::Name;
    return make(form, first.span, std::move(children), std::move(name));
  }

  NodePtr leaf(const Token& token) {
    if (token.form == Token::Form::Variable || token.is("now")) {
      tokens_.take();
      if (token.is("now") && accept_on_this_line("(")) {
        fail(token.span, "`now` is not a function", "write `now`, without parentheses");
      }
      return make(Form::Variable, token.span, {}, {token.text, token.span});
    }
    Value value = literal_value(token);
    tokens_.take();
    return constant(token.span, std::move(value));
  }

  Value literal_value(const Token& token) const {
    if (token.form == Token::Form::Number) return number_value(token.text, token.span);
    if (token.form == Token::Form::String) return Value(token.text);
    if (token.form == Token::Form::Date) return date_value(token);
    if (token.is("true") || token.is("false")) return Value(token.is("true"));
    if (!token.is("null")) tokens_.fail_expected("an expression");
    return {};
  }

  NodePtr conditional(const Token& keyword) {
    Nodes parts = {expression()};
    tokens_.expect("then");
    parts.push_back(expression());
    if (tokens_.accept("else")) parts.push_back(expression());
    return operation(Op::If, keyword.span, std::move(parts));
  }

  NodePtr match(const Token& keyword) {
    Nodes parts;
    if (!tokens_.peek().is("{")) parts.push_back(expression());
    const Form form = parts.empty() ? Form::MatchCondition : Form::MatchValue;
    const Token& opening = tokens_.peek();
    tokens_.expect("{");
    while (!tokens_.accept("_")) {
      if (tokens_.peek().is("}")) {
        fail(keyword.span, "this `match` has no arm for all other cases",
             "add `_ => ...` as its last arm");
      }
      parts.push_back(expression());
      parts.push_back(arm_result());
    }
    parts.push_back(arm_result());
    tokens_.close("}", opening);
    return make(form, keyword.span, std::move(parts));
  }

  NodePtr arm_result() {
    tokens_.expect("=>");
    NodePtr result = expression();
    tokens_.accept(",");
    return result;
  }

  NodePtr array(const Token& opening) {
    Nodes items;
    while (!tokens_.peek().is("]")) {
      items.push_back(expression());
      if (items.size() == 1 && tokens_.accept("for")) {
        return comprehension(opening, std::move(items.front()));
      }
      if (!tokens_.accept(",")) break;
    }
    tokens_.close("]", opening);
    return make(Form::Array, opening.span, std::move(items));
  }

  NodePtr comprehension(const Token& opening, NodePtr item) {
    Name element = tokens_.new_name("a name for the element");
    tokens_.expect("in");
    Nodes parts = {expression(), std::move(item)};
    if (tokens_.accept("if")) parts.push_back(expression());
    tokens_.close("]", opening);
    return make(Form::Comprehension, opening.span, std::move(parts), std::move(element));
  }

  NodePtr map(const Token& opening) {
    Nodes entries;
    while (!tokens_.peek().is("}")) {
      entries.push_back(map_key());
      tokens_.expect(":");
      entries.push_back(expression());
      if (!tokens_.accept(",")) break;
    }
    tokens_.close("}", opening);
    return make(Form::Map, opening.span, std::move(entries));
  }

  NodePtr map_key() {
    const Token& first = tokens_.peek();
    if (tokens_.accept("[")) {
      NodePtr computed = expression();
      tokens_.close("]", first);
      return computed;
    }
    if (first.form == Token::Form::String) return leaf(first);
    return constant(first.span, Value(tokens_.name("a key").text));
  }

  TokenCursor& tokens_;
  std::size_t depth_ = 0;
};

}  // namespace

bool TokenCursor::accept(std::string_view spelling) {
  if (!peek().is(spelling)) return false;
  take();
  return true;
}

void TokenCursor::expect(std::string_view spelling) {
  if (!accept(spelling)) fail_expected(formatted("`{}`", spelling));
}

void TokenCursor::close(std::string_view spelling, const Token& opening) {
  if (!accept(spelling)) fail_expected(formatted("`{}`", spelling), &opening);
}

Name TokenCursor::name(std::string_view what) {
  if (peek().form != Token::Form::Word && peek().form != Token::Form::Quoted) fail_expected(what);
  const Token& token = take();
  return {token.text, token.span};
}

Name TokenCursor::new_name(std::string_view what) {
  if (peek().form == Token::Form::Word && is_keyword(peek().text)) fail_expected(what);
  return name(what);
}

void TokenCursor::fail_expected(std::string_view what, const Token* opening) const {
  const Token& found = peek();
  Diagnostic error = Diagnostic::error(
      "E202", formatted("expected {}, found {}", what,
                        at_end() ? "the end" : formatted("`{}`", printable(found.span.text()))));
  error.at(found.span);
  if (opening != nullptr) error.note(formatted("`{}` opens here", opening->text), opening->span);
  if (found.is("=")) error.help("to compare, write `==`");
  if (found.is("AND") || found.is("OR")) error.help("`and` and `or` are written in lower case");
  if (found.is("in") || found.is("IN")) {
    error.help("to test against a list, write `value.is_in([...])`");
  } else if (found.form == Token::Form::Word && !found.starts_line) {
    if (is_keyword(found.text)) {
      error.help(
          formatted("`{}` is a keyword; a field of that name goes in backticks", found.text));
    } else if (error.helps.empty() && next_ > 0 && tokens_[next_ - 1].form == Token::Form::Word) {
      error.help("a field whose name has a space goes in backticks");
    }
  }
  error.raise();
}

NodePtr take_expression(TokenCursor& tokens) { return ExpressionParser(tokens).expression(); }

std::string dotted_name(const Node& node) {
  if (node.form == Form::Name || node.form == Form::Variable) return node.name.text;
  if (node.form != Form::Member) return {};
  std::string name = dotted_name(*node.children.front());
  if (!name.empty()) name.append(".").append(node.name.text);
  return name;
}

}  // namespace headrace::cxl::syntax
