#include "column/print_csv.h"

#include <algorithm>

namespace headrace {

void append_csv_cell(std::string_view text, char delimiter, ByteWriter& out) {
  const bool plain = std::ranges::none_of(text, [delimiter](char byte) {
    return byte == delimiter || byte == '"' || byte == '\n' || byte == '\r';
  });
  if (plain) return out.append(text);
  out.append('"');
  for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;) {
    out.append(text.substr(0, quote + 1));
    out.append('"');
    text.remove_prefix(quote + 1);
  }
  out.append(text);
  out.append('"');
}

std::string take_csv_cell(std::string_view& line, char delimiter) {
  std::string text;
  std::size_t at = 0;
  for (bool quoted = false; at < line.size() && (quoted || line[at] != delimiter); ++at) {
    quoted ^= line[at] == '"';
    // Of two quotes in a row, the second opens again.
    if (line[at] != '"' || (quoted && at > 0)) text += line[at];
  }
  line.remove_prefix(std::min(at + 1, line.size()));
  return text;
}

}  // namespace headrace
