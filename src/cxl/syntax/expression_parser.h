// The parser of expressions, and the cursor over tokens that it shares with that of statements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "cxl/syntax/lexer.h"
#include "cxl/syntax/tree.h"

namespace headrace::cxl::syntax {

class TokenCursor {
 public:
  explicit TokenCursor(const Span& code) : tokens_(tokenize(code)) {}

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  bool at_end() const { return peek().form == Token::Form::End; }
  const Token& take() { return at_end() ? peek() : tokens_[next_++]; }

  /// Takes the next token if it is that keyword or symbol.
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  /// Takes the bracket that closes `opening`.
  void close(std::string_view spelling, const Token& opening);

  /// Any word, keywords included, or a name in backticks. `what` describes it for the error.
  Name name(std::string_view what);
  /// A name that expressions will read, so not a keyword.
  Name new_name(std::string_view what);

  /// From the start of `first` to the end of the last token taken.
  Span since(const Span& first) const {
    return {first.source, first.begin, tokens_[next_ - 1].span.end};
  }

  /// Raises "expected `what`, found ...".
  [[noreturn]] void fail_expected(std::string_view what, const Token* opening = nullptr) const;

 private:
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

/// Takes the longest expression that starts at the cursor. It may span lines.
NodePtr take_expression(TokenCursor& tokens);

}  // namespace headrace::cxl::syntax
