#include "cxl/syntax/lexer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/diagnostic.h"
#include "base/utf8.h"

namespace headrace::cxl {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
         is_digit(letter);
}

bool is_date_letter(char letter) {
  return is_digit(letter) || std::string_view("-+:.TZ ").contains(letter);
}

/// What to write in place of a symbol from another language.
std::string_view advice_for(std::string_view rest) {
  if (rest.starts_with('&')) return "write `and`";
  if (rest.starts_with('|')) return "write `or`, or `+` to join strings";
  if (rest.starts_with('!')) return "write `not`";
  if (rest.starts_with('?')) return "write `if a then b else c`, or `a ?? b` for a default";
  if (rest.starts_with(';')) return "put each statement on a line of its own";
  return "a field whose name has other characters than letters, digits and `_` goes in backticks";
}

class Lexer {
 public:
  explicit Lexer(const Span& code) : code_(code), text_(code.text()) {}

  Token next() {
    const std::size_t previous_end = at_;
    const bool starts_line = skip_blanks();
    start_ = at_;
    if (at_ == text_.size()) {
      return {Token::Form::End, {}, code_.part(previous_end, previous_end), true};
    }
    auto [form, text] = scan();
    return {form, std::move(text), scanned(), starts_line};
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  Span scanned() const { return code_.part(start_, at_); }

  [[noreturn]] void fail(std::string message, std::string_view help) const {
    Diagnostic::error("E202", std::move(message)).at(scanned()).help(std::string(help)).raise();
  }

  void skip_while(bool (*belongs)(char)) {
    while (belongs(peek())) ++at_;
  }

  /// Skips comments too. Returns whether a line ended.
  bool skip_blanks() {
    bool line_ended = false;
    while (true) {
      const char letter = peek();
      if (letter == '#' && !is_digit(peek(1))) {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n') {
        line_ended |= letter == '\n';
        ++at_;
      } else {
        return line_ended;
      }
    }
  }

  std::pair<Token::Form, std::string> scan() {
    const char first = peek();
    if (is_digit(first)) return {Token::Form::Number, number()};
    if (first == '"' || first == '\'') return {Token::Form::String, string()};
    if (first == '`') return {Token::Form::Quoted, quoted_name()};
    if (first == '#') return {Token::Form::Date, date()};
    if (is_word_letter(first) || (first == '$' && is_word_letter(peek(1)))) {
      ++at_;
      skip_while(is_word_letter);
      return {first == '$' ? Token::Form::Variable : Token::Form::Word,
              std::string(scanned().text())};
    }
    return {Token::Form::Symbol, symbol()};
  }

  std::string number() {
    skip_while(is_digit);
    if (peek() == '.' && is_digit(peek(1))) {
      ++at_;
      skip_while(is_digit);
    }
    if (is_word_letter(peek())) {
      skip_while(is_word_letter);
      fail(formatted("`{}` is not a number", printable(scanned().text())),
           "write numbers in plain digits; a field whose name starts with a digit goes in "
           "backticks");
    }
    return std::string(scanned().text());
  }

  std::string string() {
    constexpr std::string_view kEscapes = "ntr\\\"'";
    constexpr std::string_view kMeanings = "\n\t\r\\\"'";
    const char quote = text_[at_++];
    std::string text;
    for (; peek() != quote; ++at_) {
      if (at_ == text_.size() || peek() == '\n') {
        fail("this string is not closed", formatted("end it with {} on the same line", quote));
      }
      // An unknown escape keeps its backslash, which suits regular expressions.
      const std::size_t escape = peek() == '\\' ? kEscapes.find(peek(1)) : std::string_view::npos;
      if (escape == std::string_view::npos) {
        text += peek();
      } else {
        text += kMeanings[escape];
        ++at_;
      }
    }
    ++at_;
    return text;
  }

  std::string quoted_name() {
    std::string name;
    for (++at_; peek() != '`' || peek(1) == '`'; ++at_) {
      if (at_ == text_.size() || peek() == '\n') {
        fail("this name is not closed", "end it with a backtick on the same line");
      }
      if (peek() == '`') ++at_;
      name += peek();
    }
    ++at_;
    return name;
  }

  std::string date() {
    ++at_;
    skip_while(is_date_letter);
    if (peek() != '#') {
      fail("this date is not closed",
           "a date looks like #2024-01-15#; a comment that starts with a digit needs a space "
           "after its `#`");
    }
    ++at_;
    return std::string(text_.substr(start_ + 1, at_ - start_ - 2));
  }

  std::string symbol() {
    const std::string_view rest = text_.substr(at_);
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "=>", "??", "::"}) {
      if (!rest.starts_with(pair)) continue;
      at_ += 2;
      if (pair == "::") fail("CXL has no `::`", "write a dot, as in `module.name`");
      return std::string(pair);
    }
    ++at_;
    if (std::string_view("+-*/%<>=()[]{},.:").contains(rest.front())) return {rest.front()};
    while (continues_character(peek())) ++at_;
    fail(formatted("unexpected character `{}`", printable(scanned().text())), advice_for(rest));
  }

  const Span& code_;
  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const Span& code) {
  Lexer lexer(code);
  std::vector<Token> tokens;
  do {
    tokens.push_back(lexer.next());
  } while (tokens.back().form != Token::Form::End);
  return tokens;
}

bool is_word(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word_letter);
}

bool is_keyword(std::string_view word) {
  constexpr auto kKeywords = std::to_array<std::string_view>(
      {"and", "distinct", "else", "emit", "false", "filter", "fn", "if", "let", "match", "not",
       "now", "null", "or", "then", "trace", "true", "use"});
  return std::ranges::binary_search(kKeywords, word);
}

}  // namespace headrace::cxl
