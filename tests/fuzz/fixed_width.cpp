// The fixed-width reader. The first byte of an input chooses the options, the second the size of a
// piece.
#include "format/fixed_width/format.h"
#include "reading.h"
#include "target.h"

namespace headrace::fuzz {

void try_input(std::string_view input) {
  if (input.size() < 2) return;
  const auto chosen = [&](int bit) { return (input[0] >> bit & 1) != 0; };
  ReadOptions options = options_with_every_kind(fixed_width::format());
  options.columns.resize(5);
  for (std::size_t i = 0; i < options.columns.size(); ++i)
    options.columns[i].field = FixedField{.start = 4 * i, .width = 4, .is_right_justified = i == 1};
  auto& own = options.format.edit<fixed_width::SourceOptions>();
  if (chosen(0)) own.line_separator = LineSeparator::None;
  if (chosen(1)) own.width_unit = fixed_width::WidthUnit::Characters;
  if (chosen(2) && !chosen(1)) options.encoding = "cp1252";
  if (chosen(3)) options.skip_rows = 1;
  if (chosen(4)) options.skip_footer = 1;
  read_both_ways(fixed_width::format(), options, input.substr(2),
                 1 + static_cast<unsigned char>(input[1]));
}

}  // namespace headrace::fuzz
