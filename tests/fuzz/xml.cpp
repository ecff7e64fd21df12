// The XML reader. The first byte of an input chooses the options, the second the size of a piece.
#include "format/xml/format.h"
#include "reading.h"
#include "target.h"

namespace headrace::fuzz {

void try_input(std::string_view input) {
  if (input.size() < 2) return;
  const auto chosen = [&](int bit) { return (input[0] >> bit & 1) != 0; };
  ReadOptions options = options_with_every_kind(xml::format());
  options.columns.push_back({{"o.x", {}}, {Kind::Int, true}});
  options.columns.push_back({{"@k", {}}, {Kind::String, true}});
  if (chosen(0)) options.record_path = {"all", "r"};
  if (chosen(1)) options.split_to_rows.push_back({.field = {"e", {}}});
  options.columns[1].multiple = chosen(2);
  read_both_ways(xml::format(), options, input.substr(2), 1 + static_cast<unsigned char>(input[1]));
}

}  // namespace headrace::fuzz
