#include "format/csv/scanner.h"

#include <algorithm>

namespace headrace::csv {
namespace {

/// The first line end inside a quote that a stray closes, or else the text's size. A cell starts at
/// `at`.
std::size_t first_swallowed_line_end(std::string_view text, std::size_t at, Syntax syntax) {
  for (; at < text.size(); ++at) {
    if (syntax.is_quote(text[at])) {
      const std::size_t after = closing_quote(text, at, syntax) + 1;
      if (after < text.size() && !syntax.separates(text[after])) {
        const std::size_t line_end = text.substr(0, after).find_first_of("\r\n", at);
        if (line_end != std::string_view::npos) return line_end;
      }
      at = after;
    }
    while (at < text.size() && !syntax.separates(text[at])) at += text[at] == syntax.escape ? 2 : 1;
  }
  return text.size();
}

char* unescape(std::string_view written, Syntax syntax, char* out) {
  bool in_quotes = !written.empty() && syntax.is_quote(written.front());
  for (std::size_t at = in_quotes ? 1 : 0; at < written.size(); ++at) {
    const bool has_next = at + 1 < written.size();
    if (written[at] == syntax.escape && has_next) {
      const char next = written[at + 1];
      if (next == syntax.escape || syntax.is_quote(next) || syntax.separates(next)) ++at;
    } else if (in_quotes && written[at] == syntax.quote) {
      in_quotes = has_next && written[at + 1] == syntax.quote;
      if (!in_quotes) continue;
      ++at;
    }
    *out++ = written[at];
  }
  return out;
}

}  // namespace

char* unquote(std::string_view written, Syntax syntax, char* out) {
  if (syntax.escape || syntax.quote == kNoQuote) return unescape(written, syntax, out);
  // A turn starts at the opening quote, which it drops, or at the second of a pair.
  for (std::size_t from = 1; written.starts_with(syntax.quote); from = 0) {
    const std::size_t end = std::min(written.find(syntax.quote, 1), written.size());
    out = std::ranges::copy(written.substr(from, end - from), out).out;
    written.remove_prefix(std::min(end + 1, written.size()));
  }
  return std::ranges::copy(written, out).out;
}

std::size_t closing_quote(std::string_view text, std::size_t open, Syntax syntax) {
  for (std::size_t at = open + 1; at < text.size(); ++at) {
    if (text[at] == syntax.quote && !text.substr(at + 1).starts_with(syntax.quote)) return at;
    if (text[at] == syntax.quote || text[at] == syntax.escape) ++at;
  }
  return text.size();
}

bool has_stray_quote(std::string_view written, Syntax syntax) {
  return !written.empty() && syntax.is_quote(written.front()) &&
         closing_quote(written, 0, syntax) + 1 != written.size();
}

ScanResult scan_rows(const char* text, std::size_t from, std::size_t to, Syntax syntax,
                     CellEnd* ends) {
  if (const ScanResult found = scan(text, from, to, syntax, {}, ends); !found.has_strays) {
    return found;
  }
  ScanResult all{.has_strays = true};
  while (true) {
    const std::size_t end = first_swallowed_line_end({text, to}, from, syntax);
    const ScanResult part = scan(text, from, end, syntax, {}, ends + all.cells);
    all.cells += part.cells;
    all.rows += part.rows;
    all.state = part.state;
    if (end == to) return all;
    ends[all.cells++] = static_cast<CellEnd>(end) | kNeedsUnquoting;
    ++all.rows;
    from = end + 1;
  }
}

}  // namespace headrace::csv
