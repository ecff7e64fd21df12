#include "cxl/syntax/token_cursor.h"

#include "base/diagnostic.h"

namespace headrace::cxl::syntax {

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

}  // namespace headrace::cxl::syntax
