#include "dialect/query_variables.h"

#include <algorithm>
#include <optional>

#include "base/diagnostic.h"
#include "sql/lexer.h"

namespace headrace::dialect {
namespace {

using sql::Token;

std::optional<sql::Tokens> tokens_if_valid(std::string query) {
  try {
    return sql::Tokens(Span::of_file("", std::move(query)));
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Whether the value is one that may stand in the token at that place, which holds all of it.
bool fits_token(const sql::Tokens& tokens, std::size_t place, const FilledPart& part) {
  const Token& token = tokens.peek(place);
  const std::string_view value = part.reference.text();
  if (token.form == Token::Form::Word)
    return tokens.is_name(place) || tokens.is_any({"true", "false", "null"}, place);
  if (token.form != Token::Form::String && token.form != Token::Form::QuotedName)
    return token.form == Token::Form::Number;
  const bool is_whole = part.begin == token.begin && part.end == token.end;
  return is_whole || !value.contains(token.form == Token::Form::String ? '\'' : '"');
}

bool fills_one_place(const std::string& query, const sql::Tokens& tokens, const FilledPart& part) {
  const std::vector<Token>& all = tokens.all();
  bool touches_token = false;
  for (std::size_t place = 0; place + 1 < all.size(); ++place) {
    const Token& token = all[place];
    if (token.begin <= part.begin && part.end <= token.end && fits_token(tokens, place, part))
      return true;
    const Token& next = all[place + 1];
    if (token.begin == part.begin && tokens.is("-", place) && next.form == Token::Form::Number &&
        next.end == part.end)
      return true;
    touches_token |= token.begin < part.end && part.begin < token.end;
  }
  if (touches_token) return false;
  // It lies in a comment of the author's if a word in its place is no token either.
  const std::optional<sql::Tokens> with_word =
      tokens_if_valid(query.substr(0, part.begin) + " x " + query.substr(part.end));
  return with_word && with_word->all().size() == all.size();
}

}  // namespace

void check_query_variables(const Yaml& query) {
  const std::vector<FilledPart> parts = filled_parts(query);
  if (parts.empty()) return;
  const bool is_whole = parts.front().begin == 0 &&
                        query.text.find_first_not_of('\n', parts.front().end) == std::string::npos;
  if (is_whole) return;
  const std::optional<sql::Tokens> tokens = tokens_if_valid(query.text);
  for (const FilledPart& part : parts) {
    // A query that cannot be cut into tokens is refused later, but a quote here is its likely
    // cause.
    if (tokens ? fills_one_place(query.text, *tokens, part)
               : part.reference.text().find_first_of("'\"") == std::string::npos)
      continue;
    Diagnostic::error(
        "E631", "this variable's value would change the query, and not only fill one place in it")
        .at(part.reference)
        .help("give it under `params`, and write `$NAME` in the query")
        .raise();
  }
}

}  // namespace headrace::dialect
