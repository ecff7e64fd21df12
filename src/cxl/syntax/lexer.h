// CXL text as tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"

namespace headrace::cxl {

struct Token {
  enum class Form : std::uint8_t {
    Word,      ///< A name or a keyword.
    Quoted,    ///< A name in backticks.
    Variable,  ///< `$` and a word.
    Number,
    String,
    Date,
    Symbol,
    End,
  };

  Form form = Form::End;
  std::string text;  ///< Without quotes and escapes.
  Span span;
  bool starts_line = false;

  /// Whether this is that keyword or symbol.
  bool is(std::string_view spelling) const {
    return (form == Form::Word || form == Form::Symbol) && text == spelling;
  }
};

/// The last token is `End`. Raises E202.
std::vector<Token> tokenize(const Span& code);

/// Whether `text` has the form of a name. It may be a keyword.
bool is_word(std::string_view text);
/// Whether a field of this name needs backticks because the word means something else.
bool is_keyword(std::string_view word);

}  // namespace headrace::cxl
