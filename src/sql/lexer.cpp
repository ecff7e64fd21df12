#include "sql/lexer.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/strings.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

using TokenForm = Token::Form;

/// The words that are no name unless they are quoted.
constexpr auto kKeywords = std::to_array<std::string_view>(
    {"all",        "and",     "anti",    "any",     "as",    "asc",       "asof",    "between",
     "case",       "cast",    "collate", "cross",   "desc",  "distinct",  "else",    "end",
     "except",     "exists",  "false",   "fetch",   "for",   "from",      "full",    "glob",
     "group",      "having",  "ilike",   "in",      "inner", "intersect", "into",    "is",
     "isnull",     "join",    "lateral", "left",    "like",  "limit",     "natural", "not",
     "notnull",    "null",    "offset",  "on",      "or",    "order",     "outer",   "pivot",
     "positional", "qualify", "right",   "select",  "semi",  "similar",   "some",    "tablesample",
     "then",       "true",    "union",   "unpivot", "using", "when",      "where",   "window",
     "with"});

/// The longer ones first.
constexpr auto kSigns = std::to_array<std::string_view>(
    {"->>", "::", ":=", "=>", "->", "<=", ">=", "<>", "!=", "==", "||", "//", "**",
     "<<",  ">>", "!~", "(",  ")",  "[",  "]",  "{",  "}",  ",",  ";",  ".",  ":",
     "+",   "-",  "*",  "/",  "%",  "^",  "=",  "<",  ">",  "&",  "|",  "~"});

constexpr std::string_view kNoBreakSpace = "\u00A0";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool starts_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

class Lexer {
 public:
  explicit Lexer(const Span& text) : whole_(text), text_(text.text()) {}

  std::vector<Token> all() {
    std::vector<Token> tokens;
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) {
      const std::size_t begin = at_;
      Token& token = tokens.emplace_back(next());
      token.begin = begin;
      token.end = at_;
    }
    const std::size_t end = tokens.empty() ? 0 : tokens.back().end;
    tokens.push_back({.begin = end, .end = end});
    return tokens;
  }

 private:
  char letter(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  bool sees(std::string_view text) const { return text_.substr(at_).starts_with(text); }

  [[noreturn]] void fail(std::size_t from, std::size_t size, std::string message,
                         std::string help = {}) const {
    Diagnostic error = Diagnostic::error("E631", std::move(message));
    if (!help.empty()) error.help(std::move(help));
    error.at(whole_.part(from, from + size)).raise();
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (std::string_view(" \t\n\r\f").contains(letter())) {
        ++at_;
      } else if (sees(kNoBreakSpace)) {
        at_ += kNoBreakSpace.size();
      } else if (sees("--")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (sees("/*")) {
        skip_comment();
      } else {
        return;
      }
    }
  }

  void skip_comment() {
    const std::size_t begin = at_;
    for (std::size_t open = 0; at_ < text_.size();) {
      const bool opens = sees("/*");
      if (!opens && !sees("*/")) {
        ++at_;
        continue;
      }
      at_ += 2;
      open = opens ? open + 1 : open - 1;
      if (open == 0) return;
    }
    fail(begin, 2, "this comment is never closed");
  }

  Token next() {
    for (const std::string_view curly : {"\u2018", "\u2019", "\u201C", "\u201D"}) {
      if (sees(curly))
        fail(at_, curly.size(), "this is a curly quote",
             "write ' around text, and \" around a name");
    }
    if (letter() == '\'') return {TokenForm::String, quoted()};
    if (sees("e'") || sees("E'")) return {TokenForm::String, escaped()};
    if (sees("$$")) return {TokenForm::String, between_dollars()};
    if (letter() == '"') return {TokenForm::QuotedName, quoted()};
    if (is_digit(letter()) || (letter() == '.' && is_digit(letter(1)))) return number();
    if (starts_word(letter())) return {TokenForm::Word, lower_case(word())};
    if (letter() == '?') {
      ++at_;
      return {TokenForm::Parameter, std::to_string(++marks_)};
    }
    if (letter() == '$' && (starts_word(letter(1)) || is_digit(letter(1)))) {
      ++at_;
      return {TokenForm::Parameter, std::string(word())};
    }
    if (sees("{{")) {
      fail(at_, 2, "a template is not SQL",
           "write the table's name in its place, and `$name` for a value");
    }
    for (const std::string_view sign : kSigns) {
      if (!sees(sign)) continue;
      at_ += sign.size();
      return {TokenForm::Sign, std::string(sign)};
    }
    fail(at_, 1, formatted("`{}` has no meaning here", printable(text_.substr(at_, 1))),
         letter() == '`' ? "write \" around a name" : "");
  }

  std::string_view word() {
    const std::size_t begin = at_;
    while ((starts_word(letter()) || is_digit(letter())) && !sees(kNoBreakSpace)) ++at_;
    return text_.substr(begin, at_ - begin);
  }

  /// A quote inside is written twice.
  std::string quoted() {
    const std::size_t begin = at_;
    const char quote = letter();
    std::string text;
    while (true) {
      const std::size_t end = text_.find(quote, at_ + 1);
      if (end == std::string_view::npos) fail(begin, 1, "this quote is never closed");
      text += text_.substr(at_ + 1, end - at_ - 1);
      at_ = end + 1;
      if (letter() != quote) break;
      text += quote;
    }
    if (quote == '"' && text.empty())
      fail(begin, 2, "a name cannot be empty", "the empty text is ''");
    return text;
  }

  /// As in E'one\ntwo'.
  std::string escaped() {
    const std::size_t begin = at_;
    std::string text;
    for (at_ += 2; letter() != '\'' || letter(1) == '\''; ++at_) {
      if (at_ + 1 >= text_.size()) fail(begin, 2, "this quote is never closed");
      if (letter() != '\\') {
        text += letter();
        if (letter() == '\'') ++at_;
        continue;
      }
      const std::size_t known = std::string_view("nrtbf\\'").find(letter(1));
      if (known == std::string_view::npos)
        refuse(whole_.part(at_, at_ + 1), "this escape", "use `chr`, or write the backslash twice");
      text += "\n\r\t\b\f\\'"[known];
      ++at_;
    }
    ++at_;
    return text;
  }

  std::string between_dollars() {
    const std::size_t end = text_.find("$$", at_ + 2);
    if (end == std::string_view::npos) fail(at_, 2, "this quote is never closed");
    const std::size_t begin = std::exchange(at_, end + 2) + 2;
    return std::string(text_.substr(begin, end - begin));
  }

  Token number() {
    const std::size_t begin = at_;
    const auto digits = [&] {
      while (is_digit(letter()) || (letter() == '_' && at_ > begin && is_digit(letter(1)))) ++at_;
    };
    digits();
    if (letter() == '.') ++at_;
    digits();
    const std::size_t sign = letter(1) == '+' || letter(1) == '-' ? 1 : 0;
    if ((letter() == 'e' || letter() == 'E') && is_digit(letter(1 + sign))) at_ += 1 + sign;
    digits();
    if (starts_word(letter()) && !sees(kNoBreakSpace)) {
      word();
      fail(begin, at_ - begin, "this is neither a number nor a name",
           "write \" around a name that starts with a digit");
    }
    std::string text(text_.substr(begin, at_ - begin));
    std::erase(text, '_');
    return {TokenForm::Number, std::move(text)};
  }

  const Span& whole_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t marks_ = 0;
};

std::string in_capitals(std::string_view phrase) {
  std::string text(phrase);
  for (char& letter : text)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return text;
}

}  // namespace

Tokens::Tokens(Span text) : text_(std::move(text)) {
  if (text_.text().size() > kMaxQueryBytes)
    refuse_size(text_.part(0, 0), byte_size(kMaxQueryBytes));
  tokens_ = Lexer(text_).all();
}

const Token& Tokens::take() {
  const Token& token = peek();
  next_ = std::min(next_ + 1, tokens_.size() - 1);
  return token;
}

bool Tokens::is(std::string_view text, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.form == TokenForm::Word || token.form == TokenForm::Sign) && token.text == text;
}

bool Tokens::is_any(std::initializer_list<std::string_view> texts, std::size_t ahead) const {
  return std::ranges::any_of(texts, [&](std::string_view text) { return is(text, ahead); });
}

bool Tokens::accept(std::string_view phrase) {
  std::size_t count = 0;
  for (const auto word : std::views::split(phrase, ' ')) {
    if (!is(std::string_view(word), count++)) return false;
  }
  next_ += count;
  return true;
}

void Tokens::expect(std::string_view phrase) {
  for (const auto word : std::views::split(phrase, ' ')) {
    if (!accept(std::string_view(word)))
      fail(formatted("`{}`", in_capitals(std::string_view(word))));
  }
}

bool Tokens::is_name(std::size_t ahead) const {
  const Token& token = peek(ahead);
  return token.form == TokenForm::QuotedName ||
         (token.form == TokenForm::Word && !std::ranges::binary_search(kKeywords, token.text));
}

Name Tokens::take_name(std::string_view what, bool may_be_keyword) {
  if (!is_name() && (!may_be_keyword || peek().form != TokenForm::Word)) fail(what);
  const Token& token = take();
  const Span span = span_of(token);
  return {token.form == TokenForm::Word ? std::string(span.text()) : token.text, span};
}

Span Tokens::span_from(std::size_t offset) const {
  return text_.part(offset, std::max(offset, next_ == 0 ? 0 : tokens_[next_ - 1].end));
}

void Tokens::fail(std::string_view wanted) const {
  const Token& found = peek();
  const std::string shown = printable(span_of(found).text(), 40);
  Diagnostic error = Diagnostic::error(
      "E631", found.form == TokenForm::End ? formatted("expected {}, but the query ends", wanted)
                                           : formatted("expected {}, found `{}`", wanted, shown));
  error.at(span_of(found));
  // A misspelt keyword is often taken for an alias, so the fault shows only after it.
  // Of two that are equally near, the first is named.
  std::vector<std::string> keywords = {"from", "where", "by", "partition", "values", "over"};
  keywords.insert(keywords.end(), kKeywords.begin(), kKeywords.end());
  for (const Token* suspect : {&found, next_ > 0 ? &tokens_[next_ - 1] : &found}) {
    if (suspect->form != TokenForm::Word || suspect->text.size() < 3 ||
        std::ranges::contains(keywords, suspect->text))
      continue;
    if (const std::optional<std::string> meant = closest(suspect->text, keywords)) {
      error
          .help(formatted("did you mean `{}` for `{}`?", in_capitals(*meant),
                          printable(span_of(*suspect).text())))
          .raise();
    }
  }
  if (found.form == TokenForm::Word && !is_name() && wanted.starts_with("a"))
    error.help(formatted("it is a keyword; as a name, write it \"{}\"", shown));
  error.raise();
}

Nesting::Nesting(std::size_t& depth, std::size_t limit, const Span& place) : depth_(depth) {
  if (depth >= limit) refuse_size(place, formatted("{} levels of nesting", kMaxNesting));
  ++depth;
}

std::string one_line(std::string_view text) {
  std::string line;
  for (const char letter : text) {
    const bool is_blank = std::string_view(" \t\n\r").contains(letter);
    if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : letter;
  }
  return line;
}

void refuse(const Span& place, std::string_view what, std::string help) {
  Diagnostic error = Diagnostic::error("E632", formatted("{} is not supported", what));
  if (!help.empty()) error.help(std::move(help));
  error.at(place).raise();
}

void refuse_size(const Span& place, std::string_view limit) {
  Diagnostic::error("E633", "the query is too large")
      .at(place)
      .note(formatted("the limit is {}", limit))
      .help("compute a part of it in an earlier query, and keep long lists of values in a file")
      .raise();
}

}  // namespace headrace::sql
