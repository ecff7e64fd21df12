// Cuts SQL into tokens, and lets a parser step through them.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "base/span.h"

namespace headrace::sql {

struct Token {
  enum class Form : std::uint8_t { End, Word, QuotedName, String, Number, Parameter, Sign };

  Form form = Form::End;
  /// A word in lower case, and anything else without its quotes or its `$`.
  std::string text;
  std::size_t begin = 0;
  std::size_t end = 0;
};

class Tokens {
 public:
  /// Raises for an open quote or comment, and for a stray character.
  explicit Tokens(Span text);

  const std::vector<Token>& all() const { return tokens_; }
  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take();
  /// Whether that keyword or sign comes next, or so many tokens later.
  bool is(std::string_view text, std::size_t ahead = 0) const;
  bool is_any(std::initializer_list<std::string_view> texts, std::size_t ahead = 0) const;
  /// Takes the keywords or signs, which stand apart by spaces, if they all come next.
  bool accept(std::string_view phrase);
  void expect(std::string_view phrase);

  /// Whether a name comes that is quoted, or no keyword.
  bool is_name(std::size_t ahead = 0) const;
  /// With `may_be_keyword`, as after AS or a dot, any word will do.
  Name take_name(std::string_view what, bool may_be_keyword = false);

  std::size_t offset() const { return peek().begin; }
  Span span_of(const Token& token) const { return text_.part(token.begin, token.end); }
  /// From there to the last token that was taken.
  Span span_from(std::size_t offset) const;

  /// Raises, as the next token is not `wanted`.
  [[noreturn]] void fail(std::string_view wanted) const;

 private:
  Span text_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

}  // namespace headrace::sql
