// Every statement starts with a keyword, so none needs a terminator.
#include <array>
#include <utility>

#include "base/diagnostic.h"
#include "cxl/limits.h"
#include "cxl/syntax/expression_parser.h"

namespace headrace::cxl::syntax {
namespace {

class StatementParser {
 public:
  explicit StatementParser(const Span& code) : tokens_(code) {}

  Program program() {
    Program program{uses(), {}};
    while (!tokens_.at_end()) program.statements.push_back(statement(0));
    return program;
  }

  Program lone_expression() {
    Program expression{.uses = uses(), .expression = take_expression(tokens_)};
    if (!tokens_.at_end()) tokens_.fail_expected("an operator or the end of the expression");
    return expression;
  }

 private:
  std::vector<Use> uses() {
    std::vector<Use> all;
    while (tokens_.accept("use")) {
      Use use;
      use.module = use.alias = module_word();
      while (tokens_.accept(".")) {
        use.alias = module_word();
        use.module = {use.module.text + "." + use.alias.text, tokens_.since(use.module.span)};
      }
      if (tokens_.accept("as")) use.alias = tokens_.new_name("a name for the module");
      all.push_back(std::move(use));
    }
    return all;
  }

  /// Never in backticks, so that a module's name cannot lead out of the rules folder.
  Name module_word() {
    if (tokens_.peek().form != Token::Form::Word) tokens_.fail_expected("the name of a module");
    return tokens_.name({});
  }

  Statement statement(std::size_t depth) {
    const Span& keyword = tokens_.peek().span;
    if (tokens_.accept("emit")) return starts_each() ? emit_each(keyword, depth) : emit(keyword);
    if (tokens_.accept("let"))
      return assignment(Statement::Form::Let, keyword, tokens_.new_name("a name"));
    if (tokens_.accept("filter"))
      return {Statement::Form::Filter, keyword, {}, take_expression(tokens_)};
    if (tokens_.accept("distinct")) {
      return {Statement::Form::Distinct,
              keyword,
              {},
              tokens_.accept("by") ? take_expression(tokens_) : nullptr};
    }
    if (tokens_.accept("trace")) return trace(keyword);
    if (tokens_.accept("fn")) return function(keyword);
    fail_no_statement();
  }

  [[noreturn]] void fail_no_statement() const {
    const Token& found = tokens_.peek();
    if (found.is("use")) {
      Diagnostic::error("E202", "`use` must come before every other statement")
          .at(found.span)
          .raise();
    }
    if (found.form != Token::Form::Word ||
        (!found.starts_line && !tokens_.peek(1).is("=") && !tokens_.peek(2).is("="))) {
      tokens_.fail_expected("an operator or a statement");
    }
    Diagnostic error =
        Diagnostic::error("E202", formatted("expected a statement, found `{}`", found.text));
    if (tokens_.peek(1).is("=")) {
      error.help(formatted("write `emit {0} = ...` or `let {0} = ...`", found.text));
    } else {
      error.suggest(found.text,
                    std::array<std::string, 5>{"emit", "let", "filter", "distinct", "trace"});
    }
    error.at(found.span).raise();
  }

  Statement assignment(Statement::Form form, const Span& keyword, Name name) {
    tokens_.expect("=");
    return {form, keyword, std::move(name), take_expression(tokens_)};
  }

  Statement emit(const Span& keyword) {
    const Token& first = tokens_.peek();
    const bool is_variable = first.form == Token::Form::Variable;
    Name name =
        is_variable ? Name{tokens_.take().text, first.span} : tokens_.name("the name of a field");
    while (tokens_.accept(".")) {
      if (!is_variable && tokens_.accept("*"))
        return {Statement::Form::EmitAll, keyword, std::move(name)};
      name.text.append(".").append(tokens_.name("the name of a field").text);
      name.span = tokens_.since(first.span);
    }
    return assignment(is_variable ? Statement::Form::EmitVariable : Statement::Form::Emit, keyword,
                      std::move(name));
  }

  bool starts_each() const {
    return tokens_.peek().is("each") && tokens_.peek(1).form != Token::Form::Symbol;
  }

  Statement emit_each(const Span& keyword, std::size_t depth) {
    tokens_.take();
    Statement each{Statement::Form::EmitEach, tokens_.since(keyword)};
    if (depth == kMaxEmitEachDepth) {
      Diagnostic::error("E202",
                        formatted("nesting too deep: `emit each` may have {} levels", depth))
          .at(each.keyword)
          .raise();
    }
    each.name = tokens_.new_name("a name for the element");
    tokens_.expect("in");
    each.value = take_expression(tokens_);
    each.outer = tokens_.accept("outer");
    const Token& opening = tokens_.peek();
    tokens_.expect("{");
    while (!tokens_.peek().is("}") && !tokens_.at_end()) each.body.push_back(statement(depth + 1));
    tokens_.close("}", opening);
    return each;
  }

  Statement trace(const Span& keyword) {
    Name level{"trace", keyword};
    const Token& after = tokens_.peek(1);
    const bool message_follows =
        !after.starts_line && (after.form != Token::Form::Symbol || after.is("("));
    for (const std::string_view word : {"trace", "debug", "info", "warn", "error"}) {
      if (!message_follows || !tokens_.peek().is(word)) continue;
      level = tokens_.name({});
      break;
    }
    return {Statement::Form::Trace, keyword, std::move(level), take_expression(tokens_)};
  }

  Statement function(const Span& keyword) {
    Name name = tokens_.new_name("the name of a function");
    const Token& opening = tokens_.peek();
    tokens_.expect("(");
    std::vector<Name> parameters;
    while (!tokens_.peek().is(")")) {
      parameters.push_back(tokens_.new_name("the name of a parameter"));
      if (!tokens_.accept(",")) break;
    }
    tokens_.close(")", opening);
    Statement function = assignment(Statement::Form::Function, keyword, std::move(name));
    function.parameters = std::move(parameters);
    return function;
  }

  TokenCursor tokens_;
};

}  // namespace

Program parse_program(const Span& code) { return StatementParser(code).program(); }

Program parse_expression(const Span& code) { return StatementParser(code).lone_expression(); }

}  // namespace headrace::cxl::syntax
