#include "format/xlsx/references.h"

namespace headrace::xlsx {
namespace {

constexpr std::uint32_t kLetters = 26;

}  // namespace

std::optional<Reference> parse_reference(std::string_view text) {
  Reference found;
  bool has_digits = false;
  for (const char byte : text) {
    const auto letter = static_cast<std::uint32_t>((byte | 0x20) - 'a');
    if (byte >= '0' && byte <= '9') {
      found.row = (found.row * 10) + (byte - '0');
      has_digits = true;
    } else if (letter < kLetters && !has_digits) {
      found.column = (found.column * kLetters) + letter + 1;
    } else if (byte != '$') {
      return std::nullopt;
    }
    if (found.row > kMaxRows || found.column > kMaxSheetColumns) return std::nullopt;
  }
  return found.row > 0 || (found.column > 0 && !has_digits) ? std::optional(found) : std::nullopt;
}

std::string reference_text(Reference reference) {
  std::string text = reference.row > 0 ? std::to_string(reference.row) : "";
  for (std::uint32_t left = reference.column; left > 0; left = (left - 1) / kLetters)
    text.insert(text.begin(), static_cast<char>('A' + ((left - 1) % kLetters)));
  return text;
}

std::optional<CellRange> parse_range(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::optional<Reference> first = parse_reference(text.substr(0, colon));
  const std::optional<Reference> last =
      colon == std::string_view::npos ? Reference() : parse_reference(text.substr(colon + 1));
  if (!first || !last) return std::nullopt;
  CellRange range{.names_first_row = first->row > 0};
  const auto take = [](std::uint32_t written, std::uint32_t& end) {
    end = written > 0 ? written : end;
  };
  take(first->column, range.first.column);
  take(first->row, range.first.row);
  take(last->column, range.last.column);
  take(last->row, range.last.row);
  return range.first.column <= range.last.column && range.first.row <= range.last.row
             ? std::optional(range)
             : std::nullopt;
}

}  // namespace headrace::xlsx
