// The CSV reader. The first byte of an input chooses the options, the second the size of a piece.
#include "format/csv/format.h"
#include "reading.h"
#include "target.h"

namespace headrace::fuzz {

void try_input(std::string_view input) {
  if (input.size() < 2) return;
  const auto chosen = [&](int bit) { return (input[0] >> bit & 1) != 0; };
  ReadOptions options = options_with_every_kind(csv::format());
  options.has_header = !chosen(0);
  if (chosen(1)) options.encoding = "latin1";
  if (chosen(2)) csv::own(options).delimiter = '\t';
  if (chosen(5)) csv::own(options).escape = '\\';
  if (chosen(6)) csv::own(options).quote = csv::kNoQuote;
  csv::own(options).pads_short_rows = chosen(7);
  if (chosen(3)) {
    options.columns[1].multiple = true;
    options.split_values.push_back({.field = {"i", {}}, .escape = "\\", .json = chosen(4)});
  }
  read_both_ways(csv::format(), options, input.substr(2), 1 + static_cast<unsigned char>(input[1]));
}

}  // namespace headrace::fuzz
